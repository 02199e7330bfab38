# shellcheck shell=sh
# set-selinux-mode.sh MODE: sets the mode for now and for the next boot, and prints 1 if the kernel enforces.
sed -i "s/^SELINUX=.*/SELINUX=$1/" /etc/selinux/config
setenforce "$1"
cat /sys/fs/selinux/enforce
