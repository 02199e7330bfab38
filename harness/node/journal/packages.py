"""The packages that hopcheck's commands install, and the distro's own uninstaller."""

import os
import shutil
import subprocess
import tempfile
from typing import List, Set

from entries import FOLDER, Journal, turn
from system import must, run


def packages() -> Set[str]:
    if shutil.which("apt-get"):
        return set(run("dpkg-query", "--show", "--showformat=${binary:Package}\n").stdout.split())
    return set(run("rpm", "--query", "--all", "--queryformat=%{NAME}\n").stdout.split())


def install(command: List[str]) -> int:
    with turn("packages"):
        before = packages()
        with turn("journal"):
            Journal(FOLDER).add("installing", before=sorted(before))
        code = subprocess.call(command)
        with turn("journal"):
            Journal(FOLDER).add("installed", added=sorted(packages() - before))
    return code


def remove_packages(journal: Journal) -> None:
    """Removes the packages that were added, and never one that depends on them."""
    installs = [entry for entry in journal.entries if entry["kind"] in ("installing", "installed")]
    if not installs:
        return
    installed = packages()
    added: Set[str] = set()
    for entry, following in zip(installs, [*installs[1:], installs[0]]):
        # An install that has no end in the journal was cut short.
        if entry["kind"] == "installing":
            added |= set(following["added"]) if following["kind"] == "installed" else installed - set(entry["before"])
    if added & installed:
        must(*(["dpkg", "--purge"] if shutil.which("apt-get") else ["rpm", "--erase"]), *sorted(added & installed))


def uninstall(command: List[str]) -> None:
    """Runs the distro's uninstaller, which would also remove packages and a policy that the machine had before."""
    with tempfile.TemporaryDirectory() as folder:
        for program in ["yum", "dnf", "zypper", "rpm-ostree", "semodule"]:
            os.symlink("/bin/true", f"{folder}/{program}")
        must("systemd-cat", "--identifier=hopcheck-uninstall", "env", f"PATH={folder}:{os.environ['PATH']}", *command)
