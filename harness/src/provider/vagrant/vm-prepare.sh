# shellcheck shell=sh
# vm-prepare.sh: changes the settings of a box that would be in a node's way.
has() { command -v "$1" >/dev/null; }

# k3s and RKE2 both document that these must be off.
! has firewall-cmd || systemctl disable --now firewalld
for unit in nm-cloud-setup.timer nm-cloud-setup.service; do
    ! systemctl is-enabled --quiet $unit 2>/dev/null || systemctl disable --now $unit
done
if [ ! -e /etc/systemd/journald.conf.d/hopcheck.conf ]; then
    mkdir -p /etc/systemd/journald.conf.d
    printf '[Journal]\nRateLimitBurst=0\nStorage=persistent\n' >/etc/systemd/journald.conf.d/hopcheck.conf
    systemctl restart systemd-journald
    journalctl --flush
fi
# Every command and every connection to the API shares one SSH connection, and sshd allows ten unless told otherwise.
if ! grep -qrs '^MaxSessions 200' /etc/ssh/sshd_config*; then
    if [ -e /etc/ssh/sshd_config ]; then
        sed -i '1i MaxSessions 200\nAllowTcpForwarding yes' /etc/ssh/sshd_config
    else
        printf 'MaxSessions 200\nAllowTcpForwarding yes\n' >/etc/ssh/sshd_config.d/00-hopcheck.conf
    fi
    systemctl reload sshd || systemctl reload ssh
fi
