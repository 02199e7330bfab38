# shellcheck shell=sh
# restore-etcd.sh DISTRO FILE: resets a halted node to the snapshot in the file.
# A reset that worked asks for a restart, and some releases then exit 1.
PATH=$PATH:/opt/$1/bin
log=/var/log/hopcheck-restore.log
"$1" server --cluster-reset --cluster-reset-restore-path="$2" >"$log" 2>&1 </dev/null || true
grep -qi 'restart without --cluster-reset' "$log" || { tail "$log"; exit 1; }
