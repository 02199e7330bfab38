# shellcheck shell=sh
# cut-off.sh ADDRESS...: drops all that comes from these addresses.
for peer; do iptables -w -t mangle -I PREROUTING -s "$peer" -j DROP; done
# On a machine that hopcheck did not make, its own SSH may come by way of one of them.
if iptables -w -t mangle -S HOPCHECK-SSH >/dev/null 2>&1; then iptables -w -t mangle -I PREROUTING -j HOPCHECK-SSH; fi
