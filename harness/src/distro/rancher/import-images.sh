# shellcheck shell=sh
# import-images.sh DISTRO: loads the image archive on standard input into the distro's running containerd.
PATH=$PATH:/opt/$1/bin
if [ -x "/var/lib/rancher/$1/bin/ctr" ]; then set -- "/var/lib/rancher/$1/bin/ctr"; else set -- "$1" ctr; fi
"$@" --address /run/k3s/containerd/containerd.sock --namespace k8s.io images import - >/dev/null
