# shellcheck shell=sh
# install-packages.sh PACKAGE...: makes a Debian image into the node image.
# The variable CA holds further certificate authorities for apt to trust meanwhile, or is empty.
if [ -n "$CA" ]; then
    printf '%s\n' "$CA" >/tmp/ca.pem
    echo 'Acquire::https::CaInfo "/tmp/ca.pem";' >/etc/apt/apt.conf.d/hopcheck
fi
export DEBIAN_FRONTEND=noninteractive
apt-get update
apt-get install --yes --no-install-recommends "$@"
rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb /tmp/ca.pem /etc/apt/apt.conf.d/hopcheck
