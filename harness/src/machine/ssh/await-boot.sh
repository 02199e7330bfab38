# shellcheck shell=sh
# await-boot.sh: waits until the boot is over, and prints what tells it from other boots.
# A container has its host's boot id, so the time at which systemd started is printed too.
systemctl is-system-running --wait >/dev/null || systemctl is-active --quiet multi-user.target
cat /proc/sys/kernel/random/boot_id
cut -d' ' -f22 /proc/1/stat
