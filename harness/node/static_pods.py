"""static_pods.py FOLDER VARIABLE: prints, as JSON, the manifests in the folder and the processes that have the variable.

Both may hold secrets.
"""

from __future__ import annotations

import contextlib
import glob
import json
import sys
from pathlib import Path
from typing import Any


def manifests(folder: str) -> list[str]:
    found = []
    for path in sorted(Path(folder).glob("*.yaml")):
        with contextlib.suppress(FileNotFoundError):
            found.append(path.read_text(encoding="utf-8", errors="replace"))
    return found


def words(path: str) -> list[str]:
    return Path(path).read_bytes().decode(errors="replace").split("\0")[:-1]


def processes(variable: str) -> list[dict[str, Any]]:
    found = []
    for process in glob.glob("/proc/[0-9]*"):
        with contextlib.suppress(OSError):  # It ended meanwhile.
            environment = dict(word.partition("=")[::2] for word in words(f"{process}/environ"))
            if variable in environment:
                found.append({"words": words(f"{process}/cmdline"), "environment": environment})
    return found


def main() -> None:
    print(json.dumps({"manifests": manifests(sys.argv[1]), "processes": processes(sys.argv[2])}))


if __name__ == "__main__":
    main()
