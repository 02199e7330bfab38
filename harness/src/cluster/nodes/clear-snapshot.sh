# shellcheck shell=sh
# clear-snapshot.sh FILE: makes the folder of the file, and removes an earlier file of that name.
mkdir -p "${1%/*}"
rm -f "$1"
