"""Noting services, stopping all that a cluster runs, and starting what ran before."""

import contextlib
import glob
import os
import shutil
import signal
import time
from typing import Callable

from entries import FOLDER, Entry, Journal
from files import note_path
from system import must, read, run

UNITS = "/etc/systemd/system"


def note_unit(journal: Journal, name: str, is_own: bool) -> None:
    """Notes a service's files, and whether it runs. All processes of one that `is_own` are the cluster's."""
    if not any(entry["name"] == name for entry in journal.of("unit")):
        journal.add("unit", name=name, is_own=is_own, was_active=run("systemctl", "is-active", name).returncode == 0)
    for path in [name, f"{name}.d", f"{name}.env", f"multi-user.target.wants/{name}"]:
        note_path(journal, f"{UNITS}/{path}")


def kill_all(is_doomed: Callable[[str], bool]) -> None:
    """Kills the processes for whose folder in /proc this holds, and waits until they are gone."""
    for _ in range(100):
        alive = (folder for folder in glob.glob("/proc/[0-9]*") if read(f"{folder}/cmdline"))
        doomed = [folder for folder in alive if is_doomed(folder)]
        if not doomed:
            return
        for folder in doomed:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(os.path.basename(folder)), signal.SIGKILL)
        time.sleep(0.1)


def was_started_by_hopcheck(process: str) -> bool:
    return f"\0HOPCHECK_LOCK={FOLDER}/" in "\0" + (read(f"{process}/environ") or "")


def stop_units(journal: Journal) -> None:
    """Stops the noted services. Their pods, and the shims of those, are made to outlive that, and so are killed."""
    units = journal.of("unit")
    # A unit that a fault has paused would hold up its own stop.
    run("systemctl", "kill", "--signal=CONT", "--", *(unit["name"] for unit in units))
    run("systemctl", "stop", "--", *(unit["name"] for unit in units if unit["is_own"] or not unit["was_active"]))
    own = [f"/{unit['name']}\n" for unit in units if unit["is_own"]]
    # The machine may itself be a pod.
    usual = (read("/proc/1/cgroup") or "").count("kubepods")

    def is_of_cluster(process: str) -> bool:
        groups = read(f"{process}/cgroup") or ""
        return groups.count("kubepods") > usual or any(name in groups for name in own)

    kill_all(is_of_cluster)
    run("systemctl", "stop", "kubepods.slice")


def restore_services(journal: Journal, before: Entry, had_own_ca: bool) -> None:
    units = journal.of("unit")
    must("systemctl", "daemon-reload")
    run("systemctl", "reset-failed", "--", *(unit["name"] for unit in units))
    # The logs of the run go back to memory, if that is where this machine keeps them.
    if not before["has_saved_logs"]:
        must("rm", "-rf", "/var/log/journal")
    must("systemctl", "restart", "systemd-journald")
    if not before["had_auditd"]:
        run("auditctl", "--signal", "stop")
    if had_own_ca:
        must("update-ca-certificates" if shutil.which("update-ca-certificates") else "update-ca-trust")
    for unit in units:
        if unit["was_active"]:
            must("systemctl", "restart", "--", unit["name"])
