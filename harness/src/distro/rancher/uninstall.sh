# shellcheck shell=sh
# uninstall.sh DISTRO: runs the uninstaller that the distro's installer left, if that got so far.
PATH=$PATH:/opt/$1/bin
for uninstaller in "$1-uninstall.sh" "$1-agent-uninstall.sh"; do
    if command -v "$uninstaller" >/dev/null; then "$uninstaller"; fi
done
