# shellcheck shell=sh
# unpack.sh PATH...: unpacks the tar archive on its input into /. The paths are those of its files and their folders.
tar --extract --touch --read-full-records --blocking-factor=1024 --directory=/
# A new file takes its folder's SELinux label, and not the one that the policy has for its name.
[ ! -e /sys/fs/selinux/enforce ] || restorecon -F "$@"
