# shellcheck shell=sh
# signal-unit.sh UNIT SIGNAL [ANYTHING]: signals the main process, and returns once that is gone or frozen.
# With a third argument, systemd may not start it again.
# It prints the unit's own name if that is set to start again after a kill.
pid=$(systemctl show --value --property=MainPID -- "$1")
[ "$pid" != 0 ] || { echo "it is not running"; exit 1; }
case $(systemctl show --value --property=Restart -- "$1") in
always | on-failure | on-abnormal | on-abort) systemctl show --value --property=Id -- "$1" ;;
esac
kill -s "$2" "$pid"
case $2 in
KILL) while [ -e "/proc/$pid" ]; do sleep 0.01; done ;;
STOP) until grep -q '^State:.T' "/proc/$pid/status"; do sleep 0.01; done ;;
esac
[ $# = 2 ] || systemctl stop -- "$1"
