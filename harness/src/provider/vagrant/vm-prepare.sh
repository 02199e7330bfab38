#!/bin/sh
# vm-prepare.sh true|false: gives any box what a node container has, and with `true` a container runtime too.
# A box that has it all needs no network.
set -eu
has() { command -v "$1" >/dev/null; }
has_python() { python3 -c 'import sys; sys.exit(sys.version_info < (3, 8))' 2>/dev/null; }
has_runtime() { has containerd && has ctr && has zstd && [ -e /usr/lib/cni/ptp ]; }
needs_runtime=$1

if ! { has_python && has busybox && has iptables && has tar && { [ "$needs_runtime" = false ] || has_runtime; }; }; then
    runtime=
    if has apt-get; then
        [ "$needs_runtime" = false ] || runtime="containerd containernetworking-plugins conntrack zstd"
        apt-get update
        # shellcheck disable=SC2086
        DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends python3 busybox-static iptables $runtime
    elif has dnf; then
        [ "$needs_runtime" = false ] || runtime="containerd containernetworking-plugins conntrack-tools zstd"
        # Fedora has no EPEL, and needs none.
        dnf install --assumeyes epel-release || dnf install --assumeyes 'oracle-epel-release-*' || true
        # shellcheck disable=SC2086
        dnf install --assumeyes python3 busybox iptables tar $runtime
        has_python || dnf install --assumeyes python38
    else
        [ "$needs_runtime" = false ] || runtime="containerd containerd-ctr cni-plugins conntrack-tools zstd"
        # shellcheck disable=SC2086
        zypper --non-interactive install python3 busybox iptables tar $runtime
        has_python || zypper --non-interactive install python311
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

# k3s and RKE2 both document that it must be off.
! has firewall-cmd || systemctl disable --now firewalld
if [ ! -e /etc/systemd/journald.conf.d/hopcheck.conf ]; then
    mkdir -p /etc/systemd/journald.conf.d
    printf '[Journal]\nRateLimitBurst=0\nStorage=persistent\n' >/etc/systemd/journald.conf.d/hopcheck.conf
    systemctl restart systemd-journald
    journalctl --flush
fi
# Every command and every connection to the API shares one SSH connection, and sshd allows ten unless told otherwise.
if ! grep -qrs '^MaxSessions 200' /etc/ssh/sshd_config*; then
    if [ -e /etc/ssh/sshd_config ]; then
        sed -i '1i MaxSessions 200\nAllowTcpForwarding yes' /etc/ssh/sshd_config
    else
        printf 'MaxSessions 200\nAllowTcpForwarding yes\n' >/etc/ssh/sshd_config.d/00-hopcheck.conf
    fi
    systemctl reload sshd || systemctl reload ssh
fi
