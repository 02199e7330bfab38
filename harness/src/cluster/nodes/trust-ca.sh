# shellcheck shell=sh
# trust-ca.sh FILE: adds the certificate to those that the system trusts.
if command -v update-ca-certificates >/dev/null; then
    install -D -m 644 "$1" /usr/local/share/ca-certificates/hopcheck.crt && update-ca-certificates
else
    install -D -m 644 "$1" /etc/pki/ca-trust/source/anchors/hopcheck.crt && update-ca-trust
fi
