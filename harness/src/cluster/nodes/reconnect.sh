# shellcheck shell=sh
# reconnect.sh ADDRESS...: undoes cut-off.sh. A reboot may have taken its rules away already.
for peer; do iptables -w -t mangle -D PREROUTING -s "$peer" -j DROP 2>/dev/null || true; done
