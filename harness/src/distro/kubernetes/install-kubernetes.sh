# shellcheck shell=sh
# install-kubernetes.sh COMMAND...: ends a first install. The command builds the sandbox image.
# The DNS pod mounts its program, since an image of it would be copied three times on each node. So that needs a label.
"$@"
[ ! -e /sys/fs/selinux/enforce ] || chcon -t container_file_t /usr/local/bin/coredns || true
# Pods cannot reach systemd-resolved on the node's loopback, so they get the name servers behind it.
servers=/etc/resolv.conf
! grep -qs '^nameserver 127\.0\.0\.53$' $servers || servers=/run/systemd/resolve/resolv.conf
mkdir -p /etc/kubernetes
ln -sf $servers /etc/kubernetes/resolv.conf
