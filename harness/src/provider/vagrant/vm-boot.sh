#!/bin/sh
# vm-boot.sh HOSTNAME MAC ADDRESS SUBNET isolated|open emulated|native [NAME_SERVER]...: runs at each boot of a VM.
# It prints the name of the interface that leads to the other nodes.
set -eu
hostname=$1 mac=$2 address=$3 subnet=$4 network=$5 cpu=$6
shift 6

grep -qx "$address $hostname" /etc/hosts || echo "$address $hostname" >>/etc/hosts
echo "$hostname" >/etc/hostname
printf %s "$hostname" >/proc/sys/kernel/hostname
swapoff --all

# An emulated CPU takes half a millisecond to switch tasks, and an idle cluster's timers alone would fill it.
if [ "$cpu" = emulated ]; then
    echo 20000000 >/proc/1/timerslack_ns
    mountpoint -q /sys/kernel/debug || mount -t debugfs debugfs /sys/kernel/debug
    for setting in base_slice_ns=40000000 features=NO_WAKEUP_PREEMPTION; do
        { echo "${setting#*=}" >"/sys/kernel/debug/sched/${setting%=*}"; } 2>/dev/null || true
    done
    systemctl set-environment GOGC=400
fi

until found=$(grep -lx "$mac" /sys/class/net/*/address); do sleep 0.2; done
interface=$(basename "${found%/address}")
if systemctl is-active --quiet NetworkManager; then
    # It would take over the pods' interfaces and routes, and write resolv.conf again with each new lease.
    settings=/etc/NetworkManager/conf.d/hopcheck.conf
    if [ ! -e $settings ]; then
        mkdir -p "${settings%/*}"
        {
            printf '[keyfile]\nunmanaged-devices+=mac:%s' "$mac"
            printf ';interface-name:%s' 'cali*' 'flannel*' 'tunl*' vxlan.calico 'cilium_*' 'lxc*' cni0
            printf '\n'
            if [ "$network" = isolated ] || [ $# -gt 0 ]; then printf '[main]\ndns=none\n'; fi
        } >$settings
        systemctl reload NetworkManager
    fi
    nmcli device set "$interface" managed no
fi
ip address replace "$address/${subnet#*/}" dev "$interface"
ip link set "$interface" up

if [ "$network" = isolated ]; then
    # k3s needs a default route, and Service addresses follow it until kube-proxy rewrites them.
    ip route replace default via "${address%.*}.1" dev "$interface" metric 0
    ip route replace unreachable 169.254.0.0/16
    for device in /sys/class/net/*/device; do
        out=$(basename "${device%/device}")
        iptables -w -t mangle -A POSTROUTING -o "$out" -p udp --dport 67 -j ACCEPT
        # The SSH connection that runs this is older than conntrack, which would take its next packet for a new one.
        iptables -w -t mangle -A POSTROUTING -o "$out" -p tcp --sport 22 ! --syn -j ACCEPT
        iptables -w -t mangle -A POSTROUTING -o "$out" ! -d "$subnet" -m conntrack --ctstate NEW -j DROP
    done
    # Nothing answers there, so a lookup fails at once.
    set -- "$address"
elif [ $# = 0 ] && ! grep -qs '^nameserver' /etc/resolv.conf; then
    until gateway=$(ip route show default | cut -d' ' -f3 | grep -m1 .); do sleep 0.2; done
    set -- "$gateway"
fi
if [ $# -gt 0 ]; then
    [ ! -L /etc/resolv.conf ] || rm /etc/resolv.conf
    printf 'nameserver %s\n' "$@" >/etc/resolv.conf
fi
echo "$interface"
