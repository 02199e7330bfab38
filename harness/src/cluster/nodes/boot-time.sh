# shellcheck shell=sh
# boot-time.sh: prints the second at which systemd started.
date +%s -d "$(systemctl show --value --property=UserspaceTimestamp)"
