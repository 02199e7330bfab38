# shellcheck shell=sh
# print-file.sh FILE: prints the file.
cat "$1"
