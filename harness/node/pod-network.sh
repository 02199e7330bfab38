#!/bin/sh
# pod-network.sh OWN PEER...: the upstream distro's network. Each argument is NUMBER:ADDRESS:ROLE.
# Node N has the pods 10.42.N.0/24. An internal Docker network drops routed pod traffic, so it goes by VXLAN.
set -eu

read_node() {
    number=${1%%:*} role=${1##*:} address=${1#*:}
    address=${address%:*}
    mac=$(printf '02:68:6f:70:00:%02x' "$number")
    # A client tries each of a name's addresses in turn, which stands in for a load balancer.
    [ "$role" != server ] || echo "$address api.hopcheck.local" >>/run/hopcheck-hosts
}

grep -v ' api.hopcheck.local$' /etc/hosts >/run/hopcheck-hosts
read_node "$1"
shift
if [ ! -e /sys/class/net/hopcheck0 ]; then
    ip link add hopcheck0 address "$mac" mtu 1450 type vxlan id 42 dstport 8472 local "$address" nolearning
    ip address add "10.42.$number.0/32" dev hopcheck0
    ip link set hopcheck0 up
    sysctl -qw net.ipv4.ip_forward=1
    iptables -w -t nat -A POSTROUTING -s "10.42.$number.0/24" ! -d 10.42.0.0/16 -j MASQUERADE
fi
for peer; do
    read_node "$peer"
    ip neighbour replace "10.42.$number.0" lladdr "$mac" dev hopcheck0
    bridge fdb replace "$mac" dst "$address" dev hopcheck0
    ip route replace "10.42.$number.0/24" via "10.42.$number.0" dev hopcheck0 onlink
done
cat /run/hopcheck-hosts >/etc/hosts
