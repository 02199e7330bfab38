# shellcheck shell=sh
# install-missing.sh true|false: gives any machine what a node container has, and with `true` a container runtime too.
# One that has it all needs no network.
needs_runtime=$1
# shellcheck source=/dev/null
[ ! -e /etc/hopcheck/proxy.sh ] || . /etc/hopcheck/proxy.sh

has() { command -v "$1" >/dev/null; }
has_python() { python3 -c 'import sys; sys.exit(sys.version_info < (3, 8))' 2>/dev/null; }
has_runtime() { has containerd && has ctr && has zstd && [ -e /usr/lib/cni/ptp ]; }
lacks_parser() { [ "$(cat /sys/module/apparmor/parameters/enabled 2>/dev/null)" = Y ] && ! has apparmor_parser; }
fail() { echo "$*" >&2; exit 1; }

# A machine may run its own updates as it first boots. apt waits for dpkg's lock, and never for that of its lists.
apt_install() {
    for _ in $(seq 60); do
        said=$(LC_ALL=C apt-get update 2>&1) && break
        case $said in *'Could not get lock'*) sleep 5 ;; *) fail "$said" ;; esac
    done
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends --option DPkg::Lock::Timeout=300 "$@"
}

# The containerd of every distro needs AppArmor's parser on a kernel that has AppArmor.
if ! { has_python && has iptables && has tar && ! lacks_parser && { [ "$needs_runtime" = false ] || has_runtime; }; }; then
    set -- python3 iptables tar
    if has apt-get; then
        [ "$needs_runtime" = false ] || set -- "$@" containerd containernetworking-plugins conntrack zstd
        ! lacks_parser || set -- "$@" apparmor
        apt_install ca-certificates "$@"
    elif has dnf; then
        if [ "$needs_runtime" = true ]; then
            set -- "$@" containerd containernetworking-plugins conntrack-tools zstd
            # Fedora has no EPEL, and needs none.
            dnf install --assumeyes epel-release || dnf install --assumeyes 'oracle-epel-release-*' || true
        fi
        dnf install --assumeyes "$@"
        has_python || dnf install --assumeyes python38
    elif has transactional-update; then
        fail "this machine installs packages only with a reboot; use one that already has: $*"
    elif has zypper; then
        [ "$needs_runtime" = false ] || set -- "$@" containerd containerd-ctr cni-plugins conntrack-tools zstd
        ! lacks_parser || set -- "$@" apparmor-parser
        export ZYPP_LOCK_TIMEOUT=300
        zypper --non-interactive install "$@"
        has_python || zypper --non-interactive install python311
    else
        fail "this machine has none of apt, dnf and zypper; use one that already has: $*"
    fi
    for python in /usr/bin/python3.8 /usr/bin/python3.11; do
        has_python || [ ! -x $python ] || { ln -sf $python /usr/local/bin/python3 && hash -r; }
    done
    if [ "$needs_runtime" = true ]; then
        [ -e /usr/lib/cni ] || ln -s /usr/libexec/cni /usr/lib/cni
        has ctr || ln -s "$(command -v containerd-ctr)" /usr/local/bin/ctr
        systemctl disable --now containerd
    fi
fi

# Enterprise Linux 10 and Oracle's kernel have these in packages that boxes lack, under several names. Asking by
# the file gets the package of the running kernel, so that no reboot is needed.
if has dnf; then
    for module in br_netfilter nft_compat xt_comment xt_conntrack xt_statistic vxlan; do
        modprobe --dry-run "$module" 2>/dev/null ||
            dnf install --assumeyes "/lib/modules/$(uname -r)/*/$module.ko*" ||
            fail "the kernel $(uname -r) lacks $module, and no repository has it; use a newer image, or one with kernel-modules-extra"
    done
fi
