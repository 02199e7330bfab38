# shellcheck shell=sh
# start.sh SSH_CONNECTION MARK LOCK PROGRAM...: runs the program as root would, whatever sudo has set or dropped.
# MARK, unless empty, is printed on both streams first. LOCK, unless empty, is a file that must exist.
[ -z "$3" ] || [ -e "$3" ] || { echo "the machine is no longer locked for this cluster" >&2; exit 1; }
export SSH_CONNECTION="$1" HOPCHECK_LOCK="$3" HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
cd / || exit
umask 022
[ -z "$2" ] || { echo "$2"; echo "$2" >&2; }
shift 3
exec "$@"
