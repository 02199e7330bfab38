#!/bin/sh
# selinux-policy.sh DISTRO: installs auditd, and on RPM systems the policy packages that the distro documents.
set -eu
distro=$1
has() { command -v "$1" >/dev/null; }

if has rpm; then
    set -- audit container-selinux
    [ "$distro" = kubernetes ] || set -- "$@" "$distro-selinux"
    if ! rpm --quiet --query "$@"; then
        if has zypper; then
            system=microos folder=/etc/zypp/repos.d
        else
            system=centos/$(rpm --eval '%{?rhel}%{!?rhel:9}') folder=/etc/yum.repos.d
        fi
        [ "$distro" = kubernetes ] || cat >"$folder/rancher-$distro-common.repo" <<REPO
[rancher-$distro-common-stable]
name=Rancher $distro Common (stable)
baseurl=https://rpm.rancher.io/$distro/stable/common/$system/noarch
enabled=1
gpgcheck=1
gpgkey=https://rpm.rancher.io/public.key
REPO
        if has zypper; then zypper --non-interactive --gpg-auto-import-keys install "$@"; else dnf install --assumeyes "$@"; fi
    fi
else
    if ! has auditctl; then
        apt-get update
        DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends auditd
    fi
    # The distro's policy comes only as an RPM. Without its label here, pods may not read their own resolv.conf.
    if [ "$distro" != kubernetes ]; then
        sandboxes=/var/lib/rancher/$distro/agent/containerd/io.containerd.grpc.v1.cri/sandboxes
        mkdir -p "$sandboxes"
        chcon -t container_file_t "$sandboxes"
    fi
fi
systemctl is-active --quiet auditd || systemctl start auditd
