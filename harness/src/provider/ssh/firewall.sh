#!/bin/sh
# firewall.sh SSH_PORT INTERFACE isolated|open ADDRESS...: adds a node's rules, at first and at each boot. The addresses
# are those of the cluster's machines, and the interface leads to them.
set -eu
ssh_port=$1 interface=$2 network=$3
shift 3

# A partition lets through what this chain accepts, since SSH may come by way of another node.
iptables -w -t mangle -N HOPCHECK-SSH
for end in --dport --sport; do iptables -w -t mangle -A HOPCHECK-SSH -p tcp $end "$ssh_port" -j ACCEPT; done
[ "$network" = isolated ] || exit 0

# Pods reach only the cluster. The machine itself keeps what its logins and its clock may depend on.
isolate() {
    tables="$1 -w -t mangle"
    shift
    $tables -N HOPCHECK-OUT
    $tables -A HOPCHECK-OUT -m conntrack ! --ctstate NEW -j RETURN
    # A connection that is older than conntrack looks new to it.
    $tables -A HOPCHECK-OUT -p tcp ! --syn -j RETURN
    for address; do $tables -A HOPCHECK-OUT -d "$address" -j RETURN; done
    own="$tables -A HOPCHECK-OUT -m addrtype --src-type LOCAL"
    # SSH, DNS, Kerberos, LDAP and NFS; and DNS, DHCP, Kerberos and NTP.
    for port in "$ssh_port" 53 88 389 636 2049; do $own -p tcp --dport "$port" -j RETURN; done
    for port in 53 67 547 88 123; do $own -p udp --dport "$port" -j RETURN; done
    # Clouds serve the keys of their users at a link-local address.
    case $tables in ip6*) $own -p icmpv6 -j RETURN ;; *) $own -d 169.254.0.0/16 -j RETURN ;; esac
    $tables -A HOPCHECK-OUT -j DROP
    for out in $ways_out; do $tables -A POSTROUTING -o "$out" -j HOPCHECK-OUT; done
}
ways_out=$({ echo " dev $interface" && ip route show default && ip -6 route show default; } |
    sed -n 's/.* dev \([^ ]*\).*/\1/p' | sort -u)
isolate iptables "$@"
[ -z "$(ip -6 route show default)" ] || isolate ip6tables
