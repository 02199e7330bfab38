# shellcheck shell=sh
# list-machine.sh: prints a line for all of a machine that a cluster could have changed, and that a reboot would not.
# It knows nothing of what hopcheck notes.
files() {
    find / /var -xdev \( -path /var/log/journal -o -path /var/lib/systemd -o -path /var/log/lastlog -o -path /var/log/wtmp \
        -o -path /var/log/btmp -o -path '/etc/*-' -o -path /etc/.pwd.lock \) -prune -o "$@"
}
files -type f -printf 'file %p %m %u:%g %s\n' -o -printf 'file %p %y %m %u:%g %l\n'
find /etc /root /usr/local /opt /var/lib/containerd -type f ! -path '/etc/*-' ! -name .pwd.lock -exec sha256sum {} + 2>/dev/null || true
systemctl list-unit-files --no-legend | sed 's/  */ /g; s/^/unit file /'
systemctl list-units --type=service,slice,scope --state=running,failed --plain --no-legend | sed 's/ .*//; s/^/unit /'
findmnt --raw --noheadings --output TARGET | sort | uniq -c | sed 's/^ */mount /'
# Docker's own resolver has rules with other ports at each boot.
for tables in iptables ip6tables; do
    $tables-save | grep -E '^(-|:\S+ (-|DROP))' | grep -v DOCKER_ | sed "s/ \[.*//; s/^/$tables /" | sort | uniq -c
done
ip -oneline link show | sed 's/^[0-9]*: /link /; s/[@:].*//'
ip -4 route show | sed 's/^/route /'
grep . /proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv4/conf/all/route_localnet /proc/sys/kernel/panic \
    /proc/sys/vm/overcommit_memory
cat /proc/[0-9]*/comm 2>/dev/null | grep -Ev '^(sh|cat|grep|sed|sort|sshd)$' | sort -u | sed 's/^/process /'
