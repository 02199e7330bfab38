# shellcheck shell=sh
# snapshot-etcd.sh DISTRO FOLDER FILE [SUBCOMMAND]: takes a snapshot with the distro's own command, which puts it in
# the folder, and moves it to the file.
PATH=$PATH:/opt/$1/bin
distro=$1 folder=$2 file=$3
shift 3
"$distro" etcd-snapshot "$@" --name hopcheck-snapshot
set -- "$folder"/hopcheck-snapshot-*
case $1 in
*.zip)
    # A restore knows a compressed snapshot only by its name.
    python3 -m zipfile --extract "$1" "$folder"
    rm "$1"
    mv "${1%.zip}" "$file"
    ;;
*) mv "$@" "$file" ;;
esac
