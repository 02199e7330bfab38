# shellcheck shell=sh
# install-k3s.sh FOLDER ROLE: runs the installer on the release files in the folder, and starts nothing.
cd "$1" || exit
install -m 755 k3s /usr/local/bin/k3s
# Without `force`, `ctr` would stay the system's own, which talks to another containerd.
export INSTALL_K3S_SELINUX_WARN=true INSTALL_K3S_SYMLINK=force
# shellcheck source=/dev/null
. ./install.env
INSTALL_K3S_SKIP_DOWNLOAD=true INSTALL_K3S_SKIP_START=true sh install.sh "$2"
rm -r "$1"
