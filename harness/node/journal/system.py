"""Running programs and reading files."""

import fnmatch
import os
import shutil
import subprocess
from typing import Iterable, List, Optional


def run(*command: str, given: str = "") -> "subprocess.CompletedProcess[str]":
    """Runs a program to its end. One that is not installed ends as it would in a shell."""
    if not shutil.which(command[0]):
        return subprocess.CompletedProcess(command, 127, "", f"there is no {command[0]}")
    pipe = subprocess.PIPE
    return subprocess.run(command, input=given, stdout=pipe, stderr=pipe, errors="surrogateescape", check=False)


def must(*command: str, given: str = "") -> None:
    ended = run(*command, given=given)
    if ended.returncode != 0:
        last_words = "; ".join((ended.stdout + ended.stderr).strip().splitlines()[-3:])
        raise OSError(f"{command[0]} exited {ended.returncode}: {last_words}")


def read(path: str) -> Optional[str]:
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.read()
    except OSError:
        return None


def write(path: str, text: str) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)


def is_within(path: str, place: str) -> bool:
    """Tells whether a path is the place or lies under it. The place may end in a pattern."""
    if "*" in os.path.basename(place):
        return fnmatch.fnmatchcase(path, place) or fnmatch.fnmatchcase(path, place + "/*")
    return path == place or path.startswith(place + "/")


def new_among(now: Iterable[str], before: Iterable[str], patterns: List[str]) -> List[str]:
    return [name for name in set(now) - set(before) if any(fnmatch.fnmatchcase(name, each) for each in patterns)]
