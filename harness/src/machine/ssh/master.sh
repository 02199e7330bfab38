# shellcheck shell=sh
# master.sh FOLDER ARGUMENT...: runs ssh until this script's input ends, as it does when hopcheck is killed.
# The folder of its sockets and the ssh of a jump host go with it.
exec 3<&0 </dev/null
{ read -r _ <&3 || rm -rf "$1"; kill -KILL 0; } >/dev/null 2>&1 &
shift
exec ssh "$@" 3<&-
