# shellcheck shell=sh
# trust-ca.sh FILE: adds the certificates to those that the system trusts.
# SUSE has Debian's command and a folder of its own, so the folders tell the systems apart.
if [ -d /etc/pki/trust/anchors ]; then
    install -m 644 "$1" /etc/pki/trust/anchors/hopcheck.crt
    update-ca-certificates
elif [ -d /etc/pki/ca-trust/source/anchors ]; then
    install -m 644 "$1" /etc/pki/ca-trust/source/anchors/hopcheck.crt
    update-ca-trust
else
    install -D -m 644 "$1" /usr/local/share/ca-certificates/hopcheck.crt
    # Without the package, its installation will take the file in.
    ! command -v update-ca-certificates >/dev/null || update-ca-certificates
fi
