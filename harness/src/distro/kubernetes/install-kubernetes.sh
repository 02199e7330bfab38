# shellcheck shell=sh
# install-kubernetes.sh COMMAND...: ends a first install. The command builds the sandbox image.
# The DNS pod mounts its program, since an image of it would be copied three times on each node. So that needs a label.
"$@"
[ ! -e /sys/fs/selinux/enforce ] || chcon -t container_file_t /usr/local/bin/coredns || true
