# shellcheck shell=sh
# prepare.sh RUNTIME [NAME_SERVER]...: makes a machine that has its packages fit to be a node. The journal has a note
# of all that this changes. RUNTIME is `true` if the cluster takes over the machine's containerd.
[ "$1" = false ] || systemctl disable --quiet --now containerd
shift

# RHEL has this on in clouds, and the units of k3s and RKE2 refuse to start beside it.
for unit in nm-cloud-setup.timer nm-cloud-setup.service; do
    ! systemctl is-enabled --quiet $unit 2>/dev/null || systemctl disable --quiet --now $unit
done

# Otherwise journald drops lines of a busy unit, and all lines at a reboot.
mkdir -p /etc/systemd/journald.conf.d
printf '[Journal]\nRateLimitBurst=0\nStorage=persistent\n' >/etc/systemd/journald.conf.d/zz-hopcheck.conf
systemctl restart systemd-journald
journalctl --flush

# Pods cannot reach a resolver on the machine's loopback, so they get the servers behind it.
mkdir -p /etc/hopcheck
if [ $# -gt 0 ]; then
    printf 'nameserver %s\n' "$@"
else
    cat /run/systemd/resolve/resolv.conf 2>/dev/null || cat /etc/resolv.conf
fi >/etc/hopcheck/resolv.conf

for firewall in firewalld ufw; do
    if systemctl is-active --quiet $firewall && ! ufw status 2>/dev/null | grep -q inactive; then echo $firewall; fi
done
