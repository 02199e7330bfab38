# shellcheck shell=sh
# write-file.sh PATH: writes its input to a file that only root can read, on a box that may have no tar yet.
mkdir -p "${1%/*}"
umask 077
cat >"$1"
