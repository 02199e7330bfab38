# shellcheck shell=sh
# list-missing-programs.sh PATH...: prints the paths that do not exist.
for path; do [ -e "$path" ] || echo "$path"; done
# The others are read ahead: a program that is not in memory takes seconds to start, a page at a time.
cat "$@" >/dev/null 2>&1 &
