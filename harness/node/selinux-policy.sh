#!/bin/sh
# selinux-policy.sh [PACKAGE REPOSITORY DEFINITION SANDBOXES]: installs auditd, and on RPM systems the policy packages.
# A distro with a policy of its own gives its package, the name and the text of the .repo file that leads to it (where
# @SYSTEM@ stands for this system's folder), and the folder in which its runtime keeps the pods' sandboxes.
set -eu
package=${1-} repository=${2-} definition=${3-} sandboxes=${4-}
# shellcheck source=/dev/null
[ ! -e /etc/hopcheck/proxy.sh ] || . /etc/hopcheck/proxy.sh
has() { command -v "$1" >/dev/null; }

if has rpm; then
    set -- audit container-selinux
    [ -z "$package" ] || set -- "$@" "$package"
    if ! rpm --quiet --query "$@"; then
        if has transactional-update; then
            echo "this box installs packages only with a reboot; use one that already has: $*" >&2
            exit 1
        elif has zypper; then
            system=microos folder=/etc/zypp/repos.d
            # Only RKE2 has a build of its policy for SLES.
            [ "$package" != rke2-selinux ] || ! grep -Eqx 'ID="?sles"?' /etc/os-release || system=slemicro
            # The policy's scripts keep their state here, and SUSE does not make the folder.
            mkdir -p /var/lib/rpm-state
            export ZYPP_LOCK_TIMEOUT=300
        else
            system=centos/$(rpm --eval '%{?rhel}%{!?rhel:9}') folder=/etc/yum.repos.d
        fi
        [ -z "$package" ] || printf '%s\n' "$definition" | sed "s|@SYSTEM@|$system|" >"$folder/$repository.repo"
        if has zypper; then zypper --non-interactive --gpg-auto-import-keys install "$@"; else dnf install --assumeyes "$@"; fi
    fi
else
    if ! has auditctl; then
        apt-get update
        DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends --option DPkg::Lock::Timeout=300 auditd
    fi
    # The distro's policy comes only as an RPM. Without its label here, pods may not read their own resolv.conf.
    if [ -n "$sandboxes" ]; then
        mkdir -p "$sandboxes"
        chcon -t container_file_t "$sandboxes"
    fi
fi
systemctl is-active --quiet auditd || systemctl start auditd
