# shellcheck shell=sh
# try-methods.sh VERSION: installs RKE2 on a box that looks like Red Hat's, from RPMs and from the tarball.
set -eu
# shellcheck source=harness/tests/clusters/contracts/scripts/stage.sh
. /scripts/stage.sh
version=$1

mkdir /etc/yum.repos.d
touch /etc/redhat-release
write_program /usr/bin/rpm 'exit 1'
write_program /usr/bin/yum 'echo "yum $*"'

# expect_rpm VERSION CHANNEL
expect_rpm() {
    stage_release rke2 unused
    run_installer rke2 server "$1"
    package=rke2-server-$(echo "${1#v}" | tr '+-' '~~')
    grep -Fqx "yum install -y $package" /tmp/log || fail "yum was not asked for $package"
    grep -q "^baseurl=.*/rke2/$2/1\." /etc/yum.repos.d/rancher-rke2.repo || fail "$1 is not taken from $2"
}

expect_rpm "$version" latest
expect_rpm "${version%+*}-rc1+${version#*+}" testing

stage_release rke2 packed INSTALL_RKE2_METHOD=tar
run_installer rke2 server "$version"
expect_program rke2 packed

# An isolated cluster has no RPM version. A build under test may be a bare program.
stage_release rke2 packed
write_program "$stage/rke2" 'echo bare'
run_installer rke2 server
expect_program rke2 bare
