# shellcheck shell=sh
# try-installer.sh DISTRO ROLE UNIT: installs the release in /upstream with the scripts in /drivers, and then installs
# it again with another program, as a hop does.
set -eu
distro=$1 role=$2 unit=$3
stage=/var/lib/hopcheck/release
arch=$(dpkg --print-architecture)

# No systemd runs here. With this, systemctl still enables units, and says which other commands it ignores.
export SYSTEMD_OFFLINE=1

fail() {
    cat /tmp/log >&2
    echo "$*" >&2
    exit 1
}

# install_program VERSION: installs a program that only prints this version.
install_program() {
    mkdir -p $stage
    cp /upstream/install.sh $stage
    printf '#!/bin/sh\necho %s\n' "$1" >/tmp/program
    if [ "$distro" = k3s ]; then
        cp /tmp/program $stage/k3s
        sh -eu /drivers/k3s/install-k3s.sh $stage "$role"
    else
        cp -r /upstream/bundle /tmp
        install /tmp/program /tmp/bundle/bin/rke2
        tar -czf "$stage/rke2.linux-$arch.tar.gz" -C /tmp/bundle bin lib share
        sh -eu /drivers/rke2/install-rke2.sh $stage "$role" '' "$arch"
    fi
}

for version in old new; do
    install_program $version >/tmp/log 2>&1 || fail "the $version program was not installed"
    [ "$("/usr/local/bin/$distro")" = $version ] || fail "/usr/local/bin/$distro is not the $version program"
    # hopcheck starts the unit itself, once it has written config.yaml.
    ! grep -Eq "ignoring command '(re)?start'" /tmp/log || fail "the installer started a unit"
done

systemctl enable "$unit" >/tmp/log 2>&1 || fail "there is no unit $unit"
# k3s's installer puts each argument on a line of its own.
command=$(tr -d '\\\n' <"/etc/systemd/system/multi-user.target.wants/$unit.service")
echo "$command" | grep -Eq "ExecStart=/usr/local/bin/$distro +$role" || fail "$unit does not run $distro $role"
[ -L /usr/local/bin/kubectl ] || fail "there is no kubectl for exec steps"
sh -eu /drivers/rancher/halt.sh "$distro" >/tmp/log 2>&1 || fail "the script that stops everything failed"
