"""Noting how files and folders are, and putting them back."""

import contextlib
import glob
import os
import re
import stat
import sys
from typing import Dict, List, Optional, Set

from entries import Entry, Journal
from system import is_within, must, read, run


def parents_of(path: str) -> Dict[str, Optional[int]]:
    """Returns the mode of each folder above a path, from the top, or None for one that does not exist."""
    parts = path.split("/")
    folders = ["/".join(parts[:end]) for end in range(2, len(parts))]
    return {folder: stat.S_IMODE(os.stat(folder).st_mode) if os.path.isdir(folder) else None for folder in folders}


def is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def note_path(journal: Journal, given: str) -> None:
    """Copies what is at a path, or notes that nothing is. What lies within an earlier note needs none."""
    path = os.path.join(os.path.realpath(os.path.dirname(given)), os.path.basename(given))
    if any(is_within(path, place) for place in journal.places()):
        return
    if "*" in os.path.basename(path):
        matches = glob.glob(path)
        for match in matches:
            note_path(journal, match)
        journal.add("pattern", path=path, matches=matches, parents=parents_of(path))
        return
    # A folder in /run belongs to programs that are running, so no copy of it could be put back.
    if is_within(path, "/run") and os.path.isdir(path):
        journal.add("live", path=path)
        return
    copy = None
    if os.path.lexists(path):
        copy = f"{journal.folder}/copies/{len(journal.entries)}"
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        must("rm", "-rf", copy)
        must("cp", "--archive", "--reflink=auto", "--no-target-directory", path, copy)
        must("sync", "--file-system", journal.folder)
    journal.add("path", path=path, copy=copy, parents=parents_of(path))


def mounts() -> List[str]:
    """Returns where something is mounted, in the order in which it was."""
    targets = [line.split(" ")[4] for line in (read("/proc/self/mountinfo") or "").splitlines()]
    return [re.sub(r"\\([0-7]{3})", lambda found: chr(int(found.group(1), 8)), target) for target in targets]


def remove(path: str, mounted: Set[str]) -> None:
    """Removes a file or a folder. A place at which the machine has a mount of its own is only emptied."""
    if not any(is_within(mount, path) for mount in mounted):
        must("rm", "-rf", "--one-file-system", "--", path)
    elif os.path.isdir(path):
        for name in os.listdir(path):
            remove(f"{path}/{name}", mounted)


def restore_path(entry: Entry, mounted: Set[str]) -> None:
    path, copy = entry["path"], entry.get("copy")
    for folder, mode in entry["parents"].items():
        # An uninstaller removes a folder that it finds empty.
        if mode is not None and not os.path.isdir(folder):
            os.mkdir(folder)
            os.chmod(folder, mode)
    if entry["kind"] == "pattern":
        for match in set(glob.glob(path)) - set(entry["matches"]):
            remove(match, mounted)
    elif copy is None:
        remove(path, mounted)
    else:
        put_back(copy, path, mounted)
    for folder, mode in reversed(list(entry["parents"].items())):
        if mode is None:
            with contextlib.suppress(OSError):
                os.rmdir(folder)


def put_back(copy: str, path: str, mounted: Set[str]) -> None:
    if not os.path.lexists(copy):
        raise OSError(f"the copy of {path} is gone from {copy}")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if is_folder(copy) or is_folder(path) or path in mounted:
        remove(path, mounted)
        must("cp", "--archive", "--reflink=auto", "--no-target-directory", copy, path)
    else:
        # A file such as /etc/hosts must never be missing or half written.
        draft = f"{path}.hopcheck-draft"
        must("cp", "--archive", "--remove-destination", "--no-target-directory", copy, draft)
        os.rename(draft, path)


def unmount(journal: Journal, before: List[str]) -> None:
    """Unmounts what is new in the noted places. No file may be removed unless that has worked."""
    places = journal.places() + [entry["path"] for entry in journal.of("live")]

    def new_mounts() -> List[str]:
        now = mounts()
        for mount in before:
            if mount in now:
                now.remove(mount)
        return [mount for mount in now if any(is_within(mount, place) for place in places)]

    for _ in range(3):
        # Only those that are still there go: one that is shared takes its copies with it.
        for mount in reversed(new_mounts()):
            if mount in new_mounts():
                run("umount", "--lazy", mount)
    if new_mounts():
        sys.exit(f"cannot unmount {new_mounts()[0]}, so no file was restored")
