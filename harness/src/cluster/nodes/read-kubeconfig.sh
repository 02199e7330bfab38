# shellcheck shell=sh
# read-kubeconfig.sh FILE: waits until the file holds a key, and prints it.
until grep -qs client-key-data "$1"; do sleep 0.1; done
cat "$1"
