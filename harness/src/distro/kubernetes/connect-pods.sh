# shellcheck shell=sh
# connect-pods.sh COMMAND...: enables the pod network for the next boot, and runs the command that sets it up now.
systemctl enable --quiet --no-reload hopcheck-network
"$@"
