#!/bin/sh
# Installs hopcheck from a release, after checking it against the release's SHA256SUMS.
#   install.sh [--from URL-OR-FOLDER] [--into FOLDER]
set -eu

# A release's copy of this script has that release's address here.
from=

fail() { echo "install: $*" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }

# get NAME: puts a file of the release into the current folder.
get() {
    case $from in
        http://* | https://*)
            if has curl; then
                curl --fail --silent --show-error --location --retry 3 --output "$1" "$from/$1"
            elif has wget; then
                wget -q -O "$1" "$from/$1"
            else
                fail "install curl or wget, or download the release's files and give their folder with --from"
            fi
            ;;
        *) cp "$from/$1" "$1" ;;
    esac || fail "cannot get $from/$1"
}

# Nothing runs until the last line, so a download of this script that was cut short does nothing.
main() {
    if [ "$(id -u)" = 0 ]; then into=/usr/local/bin; else into=${HOME:-.}/.local/bin; fi
    while [ $# -gt 0 ]; do
        case $1 in
            --from=*) from=${1#*=} ;;
            --into=*) into=${1#*=} ;;
            --from | --into)
                [ $# -gt 1 ] || fail "$1 needs a value"
                if [ "$1" = --from ]; then from=$2; else into=$2; fi
                shift
                ;;
            *) fail "usage: install.sh [--from URL-OR-FOLDER] [--into FOLDER]" ;;
        esac
        shift
    done
    [ -n "$from" ] || fail "give the address or the folder of a release's files with --from"
    from=${from%/}
    case $from in http://* | https://* | /*) ;; *) from=$PWD/$from ;; esac
    case $into in /*) ;; *) into=$PWD/$into ;; esac

    case $(uname -s) in
        Linux) system=linux ;;
        Darwin) system=darwin ;;
        *) fail "there is no build for $(uname -s); on Windows, use WSL 2" ;;
    esac
    case $(uname -m) in
        x86_64 | amd64) arch=amd64 ;;
        aarch64 | arm64) arch=arm64 ;;
        *) fail "there is no build for $(uname -m)" ;;
    esac
    archive=hopcheck-$system-$arch.tar.gz

    work=$(mktemp -d) draft=$into/.hopcheck.$$
    trap 'rm -rf "$work" "$draft"' EXIT
    cd "$work"
    get SHA256SUMS
    expected=$(tr -d '\r' <SHA256SUMS | sed -n "s/^\([0-9a-f]\{64\}\) [ *]$archive\$/\1/p")
    [ -n "$expected" ] || fail "$from/SHA256SUMS does not list $archive"
    get "$archive"
    if has sha256sum; then actual=$(sha256sum "$archive"); else actual=$(shasum -a 256 "$archive"); fi
    [ "${actual%% *}" = "$expected" ] || fail "$archive has the SHA-256 ${actual%% *}, not the published $expected"
    tar -xzf "$archive" hopcheck

    # The old program stays until the new one is whole and has run, and may itself be running.
    { mkdir -p "$into" && cp hopcheck "$draft" && chmod 755 "$draft"; } ||
        fail "cannot write to $into; choose another folder with --into"
    version=$("$draft" --version) || fail "$archive does not run on this machine"
    mv -f "$draft" "$into/hopcheck"
    echo "installed $version as $into/hopcheck"
    case :$PATH: in *:"$into":*) ;; *) echo "add $into to your PATH" ;; esac
}

main "$@"
