#!/bin/sh
# Tries what nodes need of the engine's kernel, in a container with no network. Each line is a name and a value.
try() {
    name=$1
    shift
    if "$@" >/dev/null 2>&1; then echo "$name 1"; else echo "$name 0"; fi
}

variant=nft
iptables-nft -t nat -S >/dev/null 2>&1 || variant=legacy
try overlay grep -qw overlay /proc/filesystems
try veth ip link add type veth
try vxlan ip link add type vxlan id 1 dstport 8472
try xt_MASQUERADE "iptables-$variant" -t nat -A POSTROUTING -j MASQUERADE
try xt_conntrack "iptables-$variant" -t mangle -A POSTROUTING -m conntrack --ctstate NEW -j DROP
try xt_comment "iptables-$variant" -A OUTPUT -m comment --comment doctor
try xt_mark "iptables-$variant" -A OUTPUT -j MARK --or-mark 1
try xt_statistic "iptables-$variant" -A OUTPUT -m statistic --mode random --probability 0.5
try br_netfilter test -d /proc/sys/net/bridge
try memory-cgroup sh -c 'grep -qsw memory /sys/fs/cgroup/cgroup.controllers || test -d /sys/fs/cgroup/memory'
for limit in max_user_instances max_user_watches; do
    echo "$limit $(cat /proc/sys/fs/inotify/$limit)"
done
