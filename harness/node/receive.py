"""receive.py ADDRESS SENDER COMMAND...: prints a port, and runs the command on what SENDER sends to it."""

import os
import socket
import sys

PATIENCE_SECONDS = 120


def main() -> None:
    address, sender, *command = sys.argv[1:]
    with socket.create_server((address, 0)) as server:
        server.settimeout(PATIENCE_SECONDS)
        print(server.getsockname()[1], flush=True)
        connection, (peer, _) = server.accept()
    if peer != sender:
        sys.exit(f"{peer} connected in place of {sender}")
    connection.setblocking(True)
    os.dup2(connection.fileno(), 0)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
