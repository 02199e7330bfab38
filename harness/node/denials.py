"""denials.py PLACES TIME_SCALE: streams this node's SELinux records, and the level of each pod, as JSON lines.

PLACES is JSON that says how far each log was read before, by inode. Rotated logs are read too.
A number on standard input is answered with the audit system's status, and then with {"synced": number}.
"""

from __future__ import annotations

import contextlib
import glob
import json
import os
import re
import select
import subprocess
import sys
from typing import Any

# The time scale multiplies this.
POLL_SECONDS = 0.2
AUDIT_LOGS = "/var/log/audit/audit.log*"
WANTED = re.compile(r"type=(?:AVC|USER_AVC|SELINUX_ERR|MAC_STATUS) msg=(audit\([^)]*\))")
MARK = re.compile(rf"hopcheck-sync-{os.getpid()}-(\d+)")
# A distro that brings its own containerd keeps its state in a folder of its own.
BUNDLES = ("/run/containerd/*/k8s.io/*/config.json", "/run/*/containerd/*/k8s.io/*/config.json")


def emit(kind: str, body: Any) -> None:
    sys.stdout.write(json.dumps({kind: body}) + "\n")


def read_text(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read().strip()


def emit_levels(seen: set[str]) -> None:
    """Sends the SELinux level of each pod whose runtime bundle is not in `seen`, and adds the bundle there.

    A pod's sandbox starts before its containers, and has the level that they will have.
    """
    paths = [path for pattern in BUNDLES for path in glob.glob(pattern) if path not in seen]
    for path in paths:
        with contextlib.suppress(OSError, ValueError):
            request = json.loads(read_text(path))
            seen.add(path)
            folder = request.get("annotations", {}).get("io.kubernetes.cri.sandbox-log-directory")
            label = request["process"].get("selinuxLabel") or request["linux"].get("mountLabel")
            if folder and label:
                namespace, name = os.path.basename(folder).split("_")[:2]
                emit("own", {"level": {"level": label.split(":", 3)[-1], "pod": f"{namespace}/{name}"}})


def status() -> dict[str, Any]:
    """Returns the audit system's status, which says whether a denial could have been seen."""
    said = subprocess.run(["auditctl", "-s"], capture_output=True, text=True, check=True).stdout
    numbers = {name: int(number) for name, number in re.findall(r"^(\w+) (\d+)", said, re.MULTILINE)}
    return {
        "boot": read_text("/proc/sys/kernel/random/boot_id"),
        "daemon": numbers["pid"] if numbers["enabled"] else 0,
        "lost": numbers["lost"],
        "enforcing": read_text("/sys/fs/selinux/enforce") == "1",
    }


class Logs:
    """The audit log and its rotated copies. Each is known by its inode, which a rotation does not change."""

    def __init__(self, places: dict[str, str]) -> None:
        self.offsets = {int(inode): int(offset) for inode, offset in places.items()}
        # Each log is held open, so that one that is rotated away is still read to its end.
        self.open: dict[int, int] = {}
        self.event = "no event"

    def discover(self) -> None:
        """Opens the logs that are not open yet. One that is shorter than its offset is read from its start."""
        oldest_first = sorted(glob.glob(AUDIT_LOGS), key=lambda path: (len(path), path), reverse=True)
        for path in oldest_first:
            with contextlib.suppress(FileNotFoundError):
                descriptor = os.open(path, os.O_RDONLY)
                found = os.fstat(descriptor)
                if self.open.setdefault(found.st_ino, descriptor) != descriptor:
                    os.close(descriptor)
                if self.offsets.get(found.st_ino, 0) > found.st_size:
                    del self.offsets[found.st_ino]

    def read(self) -> tuple[list[str], dict[str, str]]:
        """Returns the new lines, and the places after them. The place of a deleted log is empty."""
        self.discover()
        lines: list[str] = []
        places = {}
        for inode, descriptor in list(self.open.items()):
            offset = self.offsets.get(inode, 0)
            found = os.fstat(descriptor)
            unread = os.pread(descriptor, max(found.st_size - offset, 0), offset)
            whole, newline, _ = unread.rpartition(b"\n")
            if newline:
                # Without this, a power cut could shorten the log, and the next boot would write before this place.
                os.fdatasync(descriptor)
                lines += whole.decode(errors="replace").split("\n")
                self.offsets[inode] = offset + len(whole) + 1
                places[str(inode)] = str(self.offsets[inode])
            if found.st_nlink == 0:
                os.close(self.open.pop(inode))
                self.offsets.pop(inode, None)
                places[str(inode)] = ""
        return lines, places

    def is_wanted(self, line: str) -> bool:
        """Tells whether a line is an SELinux record, or another record of the latest SELinux event."""
        if found := WANTED.search(line):
            self.event = found.group(1)
        return self.event in line


def answer(number: int) -> None:
    emit("own", {"status": status()})
    emit("synced", number)


def main() -> None:
    logs = Logs(json.loads(sys.argv[1]))
    poll_seconds = POLL_SECONDS * float(sys.argv[2])
    bundles: set[str] = set()
    emit("own", {"status": status()})
    while True:
        if select.select([0], [], [], poll_seconds)[0]:
            requests = os.read(0, 4096).split()
            if not requests:
                return
            if status()["daemon"]:
                # The mark goes through the kernel's queue, so that it comes out after all that went in before.
                subprocess.run(["auditctl", "-m", f"hopcheck-sync-{os.getpid()}-{int(requests[-1])}"], check=True)
            else:
                answer(int(requests[-1]))
        lines, places = logs.read()
        emit_levels(bundles)
        if records := [line for line in lines if logs.is_wanted(line)]:
            emit("own", {"records": "\n".join(records)})
        if places:
            emit("places", places)
        for number in MARK.findall("\n".join(lines)):
            answer(int(number))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
