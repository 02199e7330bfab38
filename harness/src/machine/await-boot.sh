# shellcheck shell=sh
# await-boot.sh: waits until the boot is over, and prints the boot's id.
systemctl is-system-running --wait >/dev/null || systemctl is-active --quiet multi-user.target
cat /proc/sys/kernel/random/boot_id
