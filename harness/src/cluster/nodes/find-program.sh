# shellcheck shell=sh
# find-program.sh NAME: prints the path of the program, or nothing if it is not on PATH.
command -v "$1" || true
