# shellcheck shell=sh
# halt.sh DISTRO: stops all that the distro runs, with the script that its installer left for that.
PATH=$PATH:/opt/$1/bin
"$1-killall.sh"
