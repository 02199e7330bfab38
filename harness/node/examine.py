"""examine.py file PATH | text PATH | process NAME: prints, as a JSON list, what there is of that on this node."""

from __future__ import annotations

import contextlib
import glob
import hashlib
import json
import os
import sys

MOST_TEXT_BYTES = 1 << 20


def label(path: str) -> str:
    """Returns the SELinux label of a path, which is empty if it has none."""
    try:
        return os.getxattr(path, "security.selinux").decode().rstrip("\0")
    except OSError:
        return ""


def content(path: str) -> str:
    """Returns a digest of a file's bytes, or of the names and bytes of all in a folder, whose links are not followed."""
    digest = hashlib.sha256()
    if os.path.isdir(path):
        for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
            inner = os.readlink(entry.path) if entry.is_symlink() else content(entry.path)
            digest.update(json.dumps([entry.name, inner]).encode())
    elif os.path.isfile(path):
        with open(path, "rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def files(path: str) -> list[dict[str, str]]:
    if not os.path.exists(path):
        return []
    found = os.stat(path)
    owner = f"{found.st_uid}:{found.st_gid}"
    mode = f"{found.st_mode & 0o7777:04o}"
    return [{"content": content(path), "mode": mode, "owner": owner, "label": label(path)}]


def text(path: str) -> dict[str, str]:
    """Returns all of a file's text, or why not. A part would not show that something is absent."""
    if not os.path.isfile(path):
        return {"unread": "it is not a regular file"}
    with open(path, "rb") as file:
        held = file.read(MOST_TEXT_BYTES + 1)
    if len(held) > MOST_TEXT_BYTES:
        return {"unread": "it is larger than 1 MiB"}
    return {"text": held.decode(errors="replace")}


def files_with_text(path: str) -> list[dict[str, str]]:
    return [{**facts, **text(path)} for facts in files(path)]


def processes(name: str) -> list[dict[str, str]]:
    found = []
    for process in glob.glob("/proc/[0-9]*"):
        with contextlib.suppress(OSError), open(f"{process}/cmdline", "rb") as file:
            # k3s rewrites its first argument to hold its role too.
            program = file.read().decode(errors="replace").replace("\0", " ").split(" ")[0]
            if os.path.basename(program) == name:
                found.append({"pid": os.path.basename(process), "label": label(process)})
    return found


def main() -> None:
    examine = {"file": files, "text": files_with_text, "process": processes}[sys.argv[1]]
    print(json.dumps(examine(sys.argv[2])))


if __name__ == "__main__":
    main()
