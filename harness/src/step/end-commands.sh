# shellcheck shell=sh
# end-commands.sh MARK SIGNAL: prints how many processes have the mark in their environment, and ends them.
# They get a few seconds after the signal, since a chart install takes TERM as its cue to mark its release failed.
mark=$1
marked() { grep -slzx "$mark" /proc/[0-9]*/environ | cut -d/ -f3; }
marked | wc -l
for signal in "$2" 0 0 0 0 0 0 0 0 0 KILL; do
    [ -n "$(marked)" ] || break
    # shellcheck disable=SC2046 # Each process id is meant to be a word.
    kill -"$signal" $(marked) 2>/dev/null || true
    sleep 0.5
done
