# shellcheck shell=sh
# What the scripts that try an installer share. The release is in /upstream, and hopcheck's own scripts in /drivers.
stage=/var/lib/hopcheck/release
arch=$(dpkg --print-architecture)

# No systemd runs here. With this, systemctl still enables units, and says which other commands it ignores.
export SYSTEMD_OFFLINE=1

fail() {
    cat /tmp/log >&2
    echo "$*" >&2
    exit 1
}

# write_program PATH BODY
write_program() {
    printf '#!/bin/sh\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

# stage_release DISTRO WORD [NAME=VALUE]: stages the files as hopcheck does, with this as `install-env`. The release's
# program only prints the word.
stage_release() {
    mkdir -p $stage
    cp /upstream/install.sh $stage
    echo "${3:+export $3}" >$stage/install.env
    if [ "$1" = k3s ]; then
        write_program $stage/k3s "echo $2"
    else
        cp -r /upstream/bundle /tmp
        write_program /tmp/bundle/bin/rke2 "echo $2"
        tar -czf "$stage/rke2.linux-$arch.tar.gz" -C /tmp/bundle bin lib share
    fi
}

# run_installer DISTRO ROLE [RPM_VERSION]
run_installer() {
    sh -eu "/drivers/$1/install-$1.sh" $stage "$2" "${3:-}" "$arch" >/tmp/log 2>&1 || fail "the installer failed"
    # hopcheck starts the unit itself, once it has written config.yaml.
    ! grep -Eq "ignoring command '(re)?start'" /tmp/log || fail "the installer started a unit"
}

# expect_program DISTRO WORD
expect_program() {
    [ "$("/usr/local/bin/$1")" = "$2" ] || fail "/usr/local/bin/$1 is not the $2 program"
}
