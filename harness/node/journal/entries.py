"""The journal itself, which lies in the lock's folder."""

import contextlib
import fcntl
import json
import os
from typing import Any, Dict, Iterator, List

from system import read

Entry = Dict[str, Any]
FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


class Journal:
    """The entries, oldest first. Each is on the disk before the change that it tells of is made."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.path = f"{folder}/journal.jsonl"
        self.entries: List[Entry] = []
        for line in (read(self.path) or "").splitlines():
            # A power cut may have left half a line, whose change was then never made.
            with contextlib.suppress(ValueError):
                self.entries.append(json.loads(line))

    def add(self, kind: str, **fields: Any) -> None:
        self.entries.append({"kind": kind, **fields})
        with open(self.path, "a", encoding="utf-8") as file:
            file.write("\n" + json.dumps(self.entries[-1]))
            file.flush()
            os.fsync(file.fileno())

    def of(self, kind: str) -> List[Entry]:
        return [entry for entry in self.entries if entry["kind"] == kind]

    def places(self) -> List[str]:
        return [entry["path"] for entry in self.of("path") + self.of("pattern")]


@contextlib.contextmanager
def turn(name: str) -> Iterator[None]:
    with open(f"{FOLDER}/{name}.turn", "a", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
