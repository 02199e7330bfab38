# shellcheck shell=sh
# wake.sh SECONDS OLD_GATEWAY NEW_GATEWAY MAC: brings a VM from a checkpoint up to date. It sets the clock, leads
# what still asks the old gateway for names to the new one, and prints the name of the interface with that MAC.
date --set="@$1" >/dev/null
if [ "$2" != "$3" ] && grep -qx "nameserver $2" /etc/resolv.conf; then
    echo "nameserver $3" >/etc/resolv.conf
    iptables -w -t nat -I PREROUTING -d "$2" -j DNAT --to-destination "$3"
fi
basename "$(dirname "$(grep -lx "$4" /sys/class/net/*/address)")"
