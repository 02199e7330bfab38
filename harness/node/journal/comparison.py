"""Finds the files that differ from before, which the journal knew nothing of."""

import contextlib
import os
import stat
import zlib
from typing import Any, Dict, List

from system import is_within

# A change in these folders that is not undone is reported.
COMPARED = ["/etc", "/usr/local", "/opt", "/root"]
MOST_COMPARED = 200000


def index() -> Dict[str, str]:
    """Returns a mark for each file in the compared folders, which changes when the file does."""
    marks: Dict[str, str] = {}
    for top in COMPARED:
        for folder, folders, files in os.walk(top):
            folders[:] = sorted(name for name in folders if not os.path.ismount(f"{folder}/{name}"))
            if len(marks) > MOST_COMPARED:
                return {}
            for path in (f"{folder}/{name}" for name in folders + files):
                with contextlib.suppress(OSError):
                    marks[path] = mark_of(path)
    return marks


def mark_of(path: str) -> str:
    found = os.lstat(path)
    content: Any = ""
    if stat.S_ISLNK(found.st_mode):
        content = os.readlink(path)
    elif stat.S_ISREG(found.st_mode):
        content = (found.st_size, int(found.st_mtime))
        # Programs write many files of /etc anew with the same text.
        if is_within(path, "/etc") and found.st_size < 1 << 20:
            with open(path, "rb") as file:
                content = zlib.crc32(file.read())
    return f"{found.st_mode} {found.st_uid} {found.st_gid} {content}"


def differences(before: Dict[str, str], now: Dict[str, str]) -> List[str]:
    changed = {path for path in {*before, *now} if before.get(path) != now.get(path)} if before and now else set()
    return sorted(path for path in changed if os.path.dirname(path) not in changed)
