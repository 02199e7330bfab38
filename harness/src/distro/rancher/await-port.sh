# shellcheck shell=sh
# await-port.sh PORT: waits until something on this node listens on the port.
until python3 -c 'import socket, sys; socket.create_connection(("127.0.0.1", sys.argv[1]), 2)' "$1" 2>/dev/null; do
    sleep 1
done
