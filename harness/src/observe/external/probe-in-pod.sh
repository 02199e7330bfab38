# shellcheck shell=sh
# probe-in-pod.sh SOURCE ARGUMENT...: runs probe.py as a pod's main process.
# Each number on its input makes it print the spans that it has so far.
while echo 1; do sleep 1; done | python3 -IS -c "$@"
