# shellcheck shell=sh
# cut-off.sh ADDRESS...: drops all that comes from these addresses.
for peer; do iptables -w -t mangle -I PREROUTING -s "$peer" -j DROP; done
