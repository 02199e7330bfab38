# shellcheck shell=sh
# place-files.sh STAGE [MODE PATH]...: copies the files 0, 1 and so on from the stage to these paths, and prints the
# mode and the SHA-256 that each then has. It removes the stage.
stage=$1 index=0 draft=
shift
trap 'rm -rf "$stage" ${draft:+"$draft"}' EXIT
while [ $# -gt 0 ]; do
    mode=$1 path=$2
    shift 2
    mkdir -p "${path%/*}/"
    if [ ! -L "$path" ] && mountpoint -q "$path"; then
        # A mounted file, such as a container's /etc/hosts, cannot be replaced.
        cat "$stage/$index" >"$path"
        chmod "$mode" "$path"
    else
        # Whatever watches the folder sees the file whole. Kubelets and k3s pass over a name like the draft's.
        draft=${path%/*}/.hopcheck-${stage##*/}
        cp "$stage/$index" "$draft"
        chmod "$mode" "$draft"
        mv -T "$draft" "$path"
    fi
    [ ! -e /sys/fs/selinux/enforce ] || restorecon -F "$path"
    echo "$(stat -c %a "$path") $(sha256sum <"$path" | cut -d' ' -f1)"
    index=$((index + 1))
done
