# shellcheck shell=sh
# tunnel.sh FOLDER SOCKET SSH_ARGUMENT...: leads FOLDER/docker.sock to the socket of another machine, and prints a line
# once it does. The end of this script's input ends the tunnel, and the folder is then removed.
folder=$1 socket=$2
shift 2
trap 'rm -rf "$folder"' EXIT
# A connection that is shared with the user's other sessions would keep the forwarding after this one has ended.
ssh -T -o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=15 -o ExitOnForwardFailure=yes \
    -o ControlPath=none -o RemoteCommand=none -L "$folder/docker.sock:$socket" "$@" 'echo tunnel open && exec cat'
