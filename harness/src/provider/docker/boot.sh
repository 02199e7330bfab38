#!/bin/sh
# boot.sh ADDRESS GATEWAY SUBNET isolated|open STABLE_ADDRESS MTU: a node container's first process. It makes the
# container fit for a kubelet, then becomes systemd. STABLE_ADDRESS is empty unless the cluster has a checkpoint, and
# MTU, which is that of the way out, unless the engine has one of its own.
set -eu
address=$1 gateway=$2 subnet=$3 network=$4 stable_address=$5 mtu=${6-}

# A node from a checkpoint starts with an empty /var.
[ ! -d /checkpoint ] || [ -d /var/lib ] || cp --archive --reflink=auto /checkpoint/. /var

# Kubelets and installers write settings that belong to the whole host. They get plain files instead.
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
mount -o remount,bind,ro /sys
for setting in kernel/panic kernel/panic_on_oops kernel/keys/root_maxkeys kernel/keys/root_maxbytes \
    vm/overcommit_memory vm/panic_on_oom net/netfilter/nf_conntrack_max; do
    [ -e "/proc/sys/$setting" ] || continue
    copy=/run/hopcheck/sysctl/$setting
    mkdir -p "${copy%/*}"
    cat "/proc/sys/$setting" >"$copy"
    mount --bind "$copy" "/proc/sys/$setting"
done

# Without --privileged, the container's own cgroups come read-only.
for cgroup in $(findmnt --raw --noheadings --output TARGET --types cgroup,cgroup2); do
    mount -o remount,bind,rw "$cgroup"
done
mount --make-rshared /

# On btrfs over LUKS or LVM, the kubelet stops unless it finds the device that /var is mounted from.
for device in /sys/block/dm-*; do
    [ -e "$device/dm/name" ] || continue
    path=/dev/mapper/$(cat "$device/dm/name")
    IFS=: read -r major minor <"$device/dev"
    mkdir -p /dev/mapper
    [ -e "$path" ] || mknod -m 600 "$path" b "$major" "$minor" || true
done

# These would act on the host's kernel, devices or clock.
for unit in systemd-sysctl.service systemd-binfmt.service proc-sys-fs-binfmt_misc.automount \
    systemd-modules-load.service modprobe@.service systemd-pstore.service systemd-logind.service \
    systemd-remount-fs.service systemd-journald-audit.socket sys-kernel-debug.mount sys-kernel-tracing.mount \
    sys-kernel-config.mount getty.target timers.target; do
    ln -sf /dev/null "/etc/systemd/system/$unit"
done

mkdir -p /etc/systemd/journald.conf.d /etc/systemd/system/multi-user.target.wants
printf '[Journal]\nReadKMsg=no\nRateLimitBurst=0\nStorage=persistent\n' >/etc/systemd/journald.conf.d/hopcheck.conf
# The image has these up to date already.
for unit in ldconfig systemd-sysusers systemd-journal-catalog-update; do
    ln -sf /dev/null "/etc/systemd/system/$unit.service"
done
if [ ! -e /etc/hopcheck-booted ]; then
    touch /etc/hopcheck-booted
    # The image's id would be every node's, and only the distro decides whether Debian's containerd runs.
    rm -f /var/lib/dbus/machine-id /etc/systemd/system/multi-user.target.wants/containerd.service
    : >/etc/machine-id
fi

if ! iptables-nft -t nat -S >/dev/null 2>&1; then
    update-alternatives --quiet --set iptables /usr/sbin/iptables-legacy
    update-alternatives --quiet --set ip6tables /usr/sbin/ip6tables-legacy
fi

if [ -n "$stable_address" ]; then
    ip link add lan0 mtu 1500 type vxlan id 43 dstport 4790 local "$address" remote "${address%.*}.255"
    ip address add "$stable_address/24" dev lan0
    ip link set lan0 up
    address=$stable_address
fi

# Pods and the VXLAN have MTUs of their own, and a VPN often drops what is too large without a word.
if [ -n "$mtu" ]; then
    iptables -t mangle -A POSTROUTING -o eth0 ! -d "$subnet" -p tcp --tcp-flags SYN,RST SYN \
        -j TCPMSS --set-mss $((mtu - 40)) || echo "the kernel lacks xt_TCPMSS, so large downloads may hang"
fi

# Docker's resolver is on loopback, where pods cannot reach it, so each node forwards to it.
upstream=--server=127.0.0.11
if [ "$network" = isolated ]; then
    upstream=
    # k3s needs a default route, and Service addresses follow it until kube-proxy rewrites them.
    # So what would leave is dropped last of all, after that rewriting.
    ip route replace default via "$gateway"
    ip route replace unreachable 169.254.0.0/16
    iptables -t mangle -A POSTROUTING -o eth0 ! -d "$subnet" -j DROP
    iptables -t mangle -A POSTROUTING -o eth0 -d "$gateway" -m conntrack --ctstate NEW -j DROP
fi
echo "nameserver $address" >/etc/resolv.conf
cat >/etc/systemd/system/hopcheck-dns.service <<UNIT
[Service]
ExecStart=/usr/sbin/dnsmasq --keep-in-foreground --no-resolv --no-hosts --bind-interfaces --listen-address=$address $upstream
Restart=always
UNIT
ln -sf ../hopcheck-dns.service /etc/systemd/system/multi-user.target.wants/

exec /lib/systemd/systemd --unit=multi-user.target
