# shellcheck shell=sh
# stay-down.sh UNIT: keeps systemd from starting the unit again.
# The unit exits once its node has been removed from the datastore, and another start would join it anew.
mkdir -p "/etc/systemd/system/$1.service.d"
printf '[Service]\nRestart=no\n' >"/etc/systemd/system/$1.service.d/leaving.conf"
systemctl daemon-reload
