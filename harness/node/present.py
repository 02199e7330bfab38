"""present.py [UNIT=FILE]...: prints, as JSON, how a machine of an external cluster stands now. It changes nothing.

Its logs may be years old. So `places` has the points from which follow.py and denials.py read only what is new.
"""

from __future__ import annotations

import contextlib
import glob
import json
import os
import socket
import subprocess
import sys

SELINUX_MODE = "/sys/fs/selinux/enforce"


def output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def services() -> set[str]:
    """Returns the services that run or are meant to. A template is none."""
    running = output("systemctl", "list-units", "--type=service", "--state=active,activating", "--plain", "--no-legend")
    enabled = output("systemctl", "list-unit-files", "--type=service", "--state=enabled", "--no-legend")
    names = {line.split()[0] for line in (running + enabled).splitlines() if line.strip()}
    return {name for name in names if "@." not in name}


def journal_cursor() -> str:
    cursor = output("journalctl", "--boot", "--lines=1", "--output=cat", "--show-cursor").rpartition("-- cursor: ")[2]
    if not cursor.startswith("s="):
        sys.exit("its journal cannot be read")
    return cursor.strip()


def ends(paths: list[str]) -> list[tuple[str, int, str]]:
    """Returns the path, the inode and the size of each of these files that exists."""
    found = []
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            file = os.stat(path)
            found.append((path, file.st_ino, str(file.st_size)))
    return found


def selinux_mode() -> str | None:
    try:
        with open(SELINUX_MODE, encoding="ascii") as file:
            return "enforcing" if file.read().strip() == "1" else "permissive"
    except FileNotFoundError:
        return None


def main() -> None:
    units = services()
    logs = [argument.partition("=")[2] for argument in sys.argv[1:]] + glob.glob("/var/log/pods/*_*_*/*/*.log")
    follow = {f"{inode} {path}": size for path, inode, size in ends(logs)}
    follow.update({f"running {unit}": "yes" for unit in units}, journal=journal_cursor())
    denials = {str(inode): size for _, inode, size in ends(glob.glob("/var/log/audit/audit.log*"))}
    places = {"follow": follow, "denials": denials}
    names = sorted(unit[: -len(".service")] for unit in units)
    print(json.dumps({"hostname": socket.gethostname(), "units": names, "selinux": selinux_mode(), "places": places}))


if __name__ == "__main__":
    main()
