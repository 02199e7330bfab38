"""knock.py ADDRESS SECONDS: prints whether anything comes back from the address in that time. A refusal counts."""

import errno
import socket
import sys

KUBELET_PORT = 10250


def main() -> None:
    address, seconds = sys.argv[1:]
    with socket.socket() as knock:
        knock.settimeout(float(seconds))
        print(knock.connect_ex((address, KUBELET_PORT)) in (0, errno.ECONNREFUSED))


if __name__ == "__main__":
    main()
