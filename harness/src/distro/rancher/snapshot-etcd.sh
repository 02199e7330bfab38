# shellcheck shell=sh
# snapshot-etcd.sh DISTRO FILE [SUBCOMMAND]: takes a snapshot with the distro's own command, and moves it to the file.
PATH=$PATH:/opt/$1/bin
distro=$1 file=$2
shift 2
"$distro" etcd-snapshot "$@" --name hopcheck-snapshot
mv "/var/lib/rancher/$distro/server/db/snapshots/"hopcheck-snapshot-* "$file"
