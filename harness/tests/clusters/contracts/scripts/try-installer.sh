# shellcheck shell=sh
# try-installer.sh DISTRO ROLE UNIT: installs the release, and then installs it again with another program, as a hop does.
set -eu
# shellcheck source=harness/tests/clusters/contracts/scripts/stage.sh
. /scripts/stage.sh
distro=$1 role=$2 unit=$3

for word in old new; do
    stage_release "$distro" $word K3S_FROM_INSTALL_ENV=yes
    run_installer "$distro" "$role"
    expect_program "$distro" $word
done

systemctl enable "$unit" >/tmp/log 2>&1 || fail "there is no unit $unit"
# k3s's installer puts each argument on a line of its own.
definition=$(tr -d '\\\n' <"/etc/systemd/system/multi-user.target.wants/$unit.service")
echo "$definition" | grep -Eq "ExecStart=/usr/local/bin/$distro +$role" || fail "$unit does not run $distro $role"
[ -L /usr/local/bin/kubectl ] || fail "there is no kubectl for exec steps"

if [ "$distro" = k3s ]; then
    [ "$(readlink /usr/local/bin/ctr)" = k3s ] || fail "ctr is not k3s's own"
    grep -q K3S_FROM_INSTALL_ENV "/etc/systemd/system/$unit.service.env" || fail "install-env did not reach the unit"
fi

sh -eu /drivers/rancher/halt.sh "$distro" >/tmp/log 2>&1 || fail "the script that stops everything failed"
