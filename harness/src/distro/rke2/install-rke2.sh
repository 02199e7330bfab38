# shellcheck shell=sh
# install-rke2.sh FOLDER ROLE RPM_VERSION ARCH: runs the installer in the folder, and starts nothing.
# RPMs are used where there is yum, unless install.env asks for the tarball. They need the network, so an empty
# RPM_VERSION rules them out.
cd "$1" || exit
export INSTALL_RKE2_TYPE="$2"
# shellcheck source=/dev/null
[ ! -e /etc/hopcheck/proxy.sh ] || . /etc/hopcheck/proxy.sh
# shellcheck source=/dev/null
. ./install.env
if [ -n "$3" ] && command -v yum >/dev/null; then usual=rpm; else usual=tar; fi
if [ "${INSTALL_RKE2_METHOD:-$usual}" = rpm ]; then
    # Every release is in `latest`, and reaches `stable` only later. A candidate is only in `testing`.
    case $3 in *-rc*) channel=testing ;; *) channel=latest ;; esac
    export INSTALL_RKE2_CHANNEL="${INSTALL_RKE2_CHANNEL:-$channel}"
    INSTALL_RKE2_METHOD=rpm INSTALL_RKE2_VERSION=$3 sh install.sh
else
    sha256sum rke2.linux-*.tar.gz >"sha256sum-$4.txt"
    INSTALL_RKE2_METHOD=tar INSTALL_RKE2_ARTIFACT_PATH=$1 sh install.sh
    # A build that is only a program takes the place of its base release's.
    if [ -f rke2 ]; then install -m 755 rke2 "$(PATH=$PATH:/opt/rke2/bin command -v rke2)"; fi
fi
ln -sf /var/lib/rancher/rke2/bin/kubectl /usr/local/bin/kubectl || true
# A crictl that the node has already stays, with its settings.
if ! command -v crictl >/dev/null && ln -s /var/lib/rancher/rke2/bin/crictl /usr/local/bin/crictl 2>/dev/null; then
    ln -s /var/lib/rancher/rke2/agent/etc/crictl.yaml /etc/crictl.yaml || true
fi
[ ! -e /sys/fs/selinux/enforce ] || restorecon -iRF /usr/local/bin /usr/local/lib/systemd /opt/rke2
rm -r "$1"
