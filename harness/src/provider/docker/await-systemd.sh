# shellcheck shell=sh
# await-systemd.sh: waits until a container has booted. A failed unit is forgiven if those that a node needs run.
until [ -S /run/systemd/private ]; do sleep 0.05; done
systemctl is-system-running --wait || systemctl is-active --quiet systemd-journald dbus hopcheck-dns
