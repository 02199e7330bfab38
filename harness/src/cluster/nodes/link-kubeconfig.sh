# shellcheck shell=sh
# link-kubeconfig.sh FILE LINK: makes the link, whether or not the file exists yet.
mkdir -p "${2%/*}"
ln -sf "$1" "$2"
