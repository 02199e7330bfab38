# shellcheck shell=sh
# install-rke2.sh FOLDER ROLE RPM_VERSION ARCH: runs the installer in the folder, and starts nothing.
# The installer picks RPMs where there is yum, unless it is given a folder. They need the network, so an empty
# RPM_VERSION rules them out.
cd "$1" || exit
export INSTALL_RKE2_TYPE="$2"
if [ -n "$3" ] && command -v yum >/dev/null; then
    INSTALL_RKE2_METHOD=rpm INSTALL_RKE2_VERSION=$3 sh install.sh
else
    sha256sum rke2.linux-*.tar.gz >"sha256sum-$4.txt"
    INSTALL_RKE2_ARTIFACT_PATH=$1 sh install.sh
fi
ln -sf /var/lib/rancher/rke2/bin/kubectl /usr/local/bin/kubectl || true
[ ! -e /sys/fs/selinux/enforce ] || restorecon -iRF /usr/local/bin /usr/local/lib/systemd /opt/rke2
rm -r "$1"
