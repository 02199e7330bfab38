# shellcheck shell=sh
# restart-units.sh KEPT ALL UNIT...: stops the units that are not in the list KEPT, prints the time, and starts all.
# It first enables the list ALL if any unit file has changed. Units are stopped before this returns, so nothing can
# answer in place of the new ones.
kept=$1 all=$2 loaded=/run/hopcheck-units-loaded
shift 2
for unit; do
    case " $kept " in *" $unit "*) ;; *) stopping="${stopping-} $unit" ;; esac
done
if [ ! -e $loaded ] || [ -n "$(find /etc/systemd/system /usr/local/lib/systemd -cnewer $loaded 2>/dev/null)" ]; then
    # shellcheck disable=SC2086 # The list is meant to be split.
    systemctl enable --quiet --no-reload $all
    touch $loaded
    systemctl daemon-reload
fi
# shellcheck disable=SC2086 # The list is meant to be split.
[ -z "${stopping-}" ] || systemctl stop $stopping
date +%s
systemctl start --no-block "$@"
