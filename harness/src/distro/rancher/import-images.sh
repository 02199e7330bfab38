# shellcheck shell=sh
# import-images.sh DISTRO ARCHIVE: loads an image archive into the distro's running containerd. `-` is standard input.
PATH=$PATH:/opt/$1/bin
archive=$2
if [ -x "/var/lib/rancher/$1/bin/ctr" ]; then set -- "/var/lib/rancher/$1/bin/ctr"; else set -- "$1" ctr; fi
"$@" --address /run/k3s/containerd/containerd.sock --namespace k8s.io images import "$archive" >/dev/null
