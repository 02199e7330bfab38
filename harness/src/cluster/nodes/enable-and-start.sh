# shellcheck shell=sh
# enable-and-start.sh UNIT: starts the unit, now and at every boot.
systemctl enable --quiet --no-reload "$1"
systemctl start --no-block "$1"
