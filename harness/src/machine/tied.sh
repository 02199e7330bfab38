# shellcheck shell=sh
# sh -c "$(cat tied.sh)" PROGRAM ARGUMENT...: runs a program that must not outlive its caller.
# Unless a line comes first, the end of this script's input ends its whole process group.
exec 3<&0 </dev/null
{ read -r _ <&3 || kill -KILL 0; } >/dev/null 2>&1 &
exec "$0" "$@" 3<&-
