#!/bin/sh
# wget, for an image whose busybox was built without timeouts and crashes on -T. The limit is for the whole download.
seconds=0 left=$#
while [ "$left" -gt 0 ]; do
    word=$1 left=$((left - 1))
    shift
    # Options that take no value may come before the T, as in -qT5.
    flags=${word%%T*}
    case $word:$flags in
    --timeout:*) seconds= ;;
    --timeout=*) seconds=${word#*=} ;;
    *:-*[!cqSs]* | "$flags:$flags" | [!-]*)
        set -- "$@" "$word"
        continue
        ;;
    *)
        seconds=${word#*T}
        [ "$flags" = - ] || set -- "$@" "$flags"
        ;;
    esac
    if [ -z "$seconds" ] && [ "$left" -gt 0 ]; then
        seconds=$1 left=$((left - 1))
        shift
    fi
done
[ "$seconds" != 0 ] || exec /bin/busybox wget "$@"
# The shell would say "Terminated", which is not what wget says.
exec 3>&2 2>/dev/null
(exec timeout "$seconds" /bin/busybox wget "$@" 2>&3 3>&-)
status=$?
[ "$status" = 143 ] || exit "$status"
echo 'wget: download timed out' >&3
exit 1
