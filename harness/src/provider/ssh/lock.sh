# shellcheck shell=sh
# lock.sh ACTION ARGUMENT...: the lock by which one cluster at a time has this machine. It outlasts a reboot.
#
#   status RUNTIME                       prints `free`, `foreign` and the sign of that, or who holds the lock
#   take RUNTIME CLUSTER SECONDS HOLDER  takes the lock if the machine is free, and prints `taken` or else the status
#   describe CLUSTER HOLDER              replaces the text that says who holds it
#   keep CLUSTER                         lets it last without being renewed
#   restore CLUSTER                      undoes the cluster's changes
#   release CLUSTER [abandoned]          undoes them and gives the lock up; with `abandoned`, only if it still is
#
# RUNTIME is `true` if the cluster would take over the machine's containerd. A lock is abandoned once its file
# held-by-CLUSTER has not been touched for SECONDS, by this machine's own clock.
folder=/var/lib/hopcheck-lock
action=$1
shift

seconds_since() { echo $(($(date +%s) - $(date +%s "$@"))); }

state() {
    held=$folder/held-by-$(cat $folder/cluster)
    if ! patience=$(cat "$held" 2>/dev/null); then
        # It is being given up, or that has failed.
        if [ "$action" = status ] && ! flock --nonblock /var/lib true; then echo held; else echo abandoned; fi
    elif [ "$patience" = kept ]; then
        echo kept
    elif [ "$(seconds_since --reference="$held")" -le "$patience" ]; then
        echo held
    elif [ "$(seconds_since --date="$(systemctl show --value --property=UserspaceTimestamp)")" -le 90 ]; then
        # Its run could not renew it while the machine was off.
        echo held
    else
        echo abandoned
    fi
}

sign_of_a_cluster() {
    programs='kubelet|kube-apiserver|kubelite|etcd|k0s|k3s(-server|-agent)?|rke2'
    [ "$1" = false ] || programs="$programs|dockerd|containerd-shim"
    cat /proc/[0-9]*/comm 2>/dev/null | grep -Ex -m1 "$programs" | sed 's/.*/& is running/'
    systemctl list-unit-files --no-legend 'k3s*.service' 'rke2-*.service' kubelet.service | sed 's/ .*/ is installed/'
    find -H /etc/kubernetes /etc/rancher/k3s /etc/rancher/rke2 /var/lib/rancher/k3s /var/lib/rancher/rke2 \
        /var/lib/etcd /var/lib/kubelet /var/log/pods -type f -printf '%p exists\n' -quit 2>/dev/null || true
}

status() {
    if holder=$(cat $folder/holder.json 2>/dev/null); then
        printf '%s %s\n' "$(state)" "$holder"
    elif sign=$(sign_of_a_cluster "$1" | head -n1) && [ -z "$sign" ]; then
        echo free
    elif [ -e $folder/holder.json ]; then
        # Another run has taken it in the meantime.
        status "$1"
    else
        echo "foreign $sign"
    fi
}

is_held_by() { [ "$(cat $folder/cluster 2>/dev/null)" = "$1" ]; }
restore() { [ ! -e $folder/journal.jsonl ] || python3 -IS $folder/journal undo; }

# Changes take turns. The turn is a lock on a folder that exists anyway, so that no file is left for it.
[ "$action" = status ] || { exec 9</var/lib && flock 9; }
case $action in
status | take)
    [ -e $folder ] || python3 -c 'import sys; sys.exit(sys.version_info < (3, 6))' 2>/dev/null ||
        { echo "it lacks Python 3.6 or later" >&2 && exit 1; }
    command -v tar >/dev/null || { echo "it lacks tar" >&2 && exit 1; }
    found=$(status "$1")
    if [ "$action" = take ] && [ "$found" = free ]; then
        rm -rf $folder.draft
        mkdir -m 700 $folder.draft
        echo "$2" >$folder.draft/cluster
        echo "$3" >"$folder.draft/held-by-$2"
        printf '%s\n' "$4" >$folder.draft/holder.json
        sync $folder.draft/*
        mv -T $folder.draft $folder
        found=taken
    fi
    printf '%s\n' "$found"
    ;;
describe | keep | restore)
    [ -e "$folder/held-by-$1" ] || { echo "the machine is no longer locked for this cluster" >&2 && exit 1; }
    case $action in
    describe) printf '%s\n' "$2" >$folder/draft && sync $folder/draft && mv $folder/draft $folder/holder.json ;;
    keep) echo kept >$folder/draft && sync $folder/draft && mv $folder/draft "$folder/held-by-$1" ;;
    restore) restore ;;
    esac
    ;;
release)
    is_held_by "$1" || exit 0
    [ $# = 1 ] || [ "$(state)" = abandoned ] || exit 0
    # From here on, no command of the cluster's run starts.
    rm -f "$folder/held-by-$1"
    restore
    rm -rf $folder.draft
    mv -T $folder $folder.draft
    rm -rf $folder.draft
    ;;
esac
