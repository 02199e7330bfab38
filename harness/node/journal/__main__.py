"""Keeps the journal of what hopcheck changes on a machine that it did not make, and undoes those changes.

It runs from the lock's folder, which also holds the journal and the copies of files. So a machine is always restored by
the program that changed it, and needs nothing else for that. It runs on Python 3.6, since it comes before any install.

journal begin FOOTPRINT     notes how the machine is, and all in FOOTPRINT, which is JSON
journal note PATH...        notes how these files are. A path may end in a pattern
journal install COMMAND...  runs the command, and notes the packages that it adds
journal present             prints, as JSON, the places from which follow.py and denials.py read only what is new
journal undo                undoes it all, and prints what is still not as it was
"""

import contextlib
import glob
import json
import os
import pwd
import sys
from typing import Dict, Iterator, List

import kernel
from comparison import differences, index
from entries import FOLDER, Entry, Journal, turn
from files import is_folder, mounts, note_path, restore_path, unmount
from packages import install, remove_packages, uninstall
from services import UNITS, kill_all, note_unit, restore_services, stop_units, was_started_by_hopcheck
from system import is_within, must, run


def has_user(name: str) -> bool:
    try:
        return bool(pwd.getpwnam(name))
    except KeyError:
        return False


def begin(journal: Journal, footprint: Entry) -> None:
    journal.add(
        "machine",
        uninstall=footprint["uninstall"],
        absent_users=[user for user in footprint["users"] if not has_user(user)],
        mounts=mounts(),
        has_saved_logs=os.path.isdir("/var/log/journal"),
        had_auditd=run("systemctl", "is-active", "auditd").returncode == 0,
        files=index(),
        **kernel.state(),
    )
    for unit in footprint["units"]:
        note_unit(journal, unit if "." in unit else f"{unit}.service", is_own=True)
    for path in footprint["paths"]:
        note_path(journal, path)
        # What is written into a linked folder, or with `>` into a linked file, lands at the link's end.
        if os.path.islink(path) and os.path.exists(path) and "/bin/" not in path:
            note_path(journal, os.path.realpath(path))
    # Until here nothing has changed, and the uninstaller would remove what has no copy yet.
    journal.add("ready")


def note_files(journal: Journal, paths: List[str]) -> None:
    # No file can take the place of a folder, so one that is named by mistake stays out of the journal.
    for path in (path for path in paths if not is_folder(path)):
        folder, name = os.path.split(path)
        if folder == UNITS and name.endswith(".service"):
            note_unit(journal, name, is_own=False)
        else:
            note_path(journal, path)


def present() -> Dict[str, Dict[str, str]]:
    """The machine's logs hold those of earlier clusters, which must not count for this one."""
    last_entry = run("journalctl", "--boot", "--lines=1", "--output=cat", "--show-cursor").stdout
    cursor = last_entry.rpartition("-- cursor: ")[2]
    if not cursor.startswith("s="):
        raise OSError("its journal cannot be read")
    active = run("systemctl", "list-units", "--type=service", "--state=active", "--plain", "--no-legend").stdout
    units = {f"running {line.split()[0]}": "yes" for line in active.splitlines()}
    audit_logs = map(os.stat, glob.glob("/var/log/audit/audit.log*"))
    return {
        "follow": {"journal": cursor.strip(), **units},
        "denials": {str(log.st_ino): str(log.st_size) for log in audit_logs},
    }


def undo(journal: Journal) -> None:
    """Takes every step that it can. It may be run again after it failed or was cut short."""
    if not journal.of("ready"):
        os.remove(journal.path)
        return
    before = journal.of("machine")[0]
    failures: List[str] = []
    warnings: List[str] = []

    @contextlib.contextmanager
    def attempt(what: str, is_needed: bool = True) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            (failures if is_needed else warnings).append(f"cannot {what}: {error}")

    kill_all(was_started_by_hopcheck)
    # An uninstaller must not reach into a volume that is still mounted.
    stop_units(journal)
    unmount(journal, before["mounts"])
    if before["uninstall"]:
        with attempt("finish the distro's uninstaller; see `journalctl -t hopcheck-uninstall`", is_needed=False):
            uninstall(before["uninstall"])
    # It also unmounts a disk that the machine has for the distro's data.
    for mount in before["mounts"]:
        if mount not in mounts() and any(is_within(mount, place) for place in journal.places()):
            with attempt(f"mount {mount} again", is_needed=False):
                os.makedirs(mount, exist_ok=True)
                must("mount", mount)
    with attempt("restore the firewall"):
        kernel.restore_firewall(before)
    kernel.restore_network(before)
    with attempt("remove the packages that were installed", is_needed=False):
        remove_packages(journal)
    for user in filter(has_user, before["absent_users"]):
        with attempt(f"remove the user {user}"):
            must("userdel", user)
    had_own_ca = any(path.endswith("/hopcheck.crt") and os.path.exists(path) for path in journal.places())
    for entry in reversed(journal.entries):
        if entry["kind"] in ("path", "pattern"):
            with attempt(f"restore {entry['path']}"):
                restore_path(entry, set(mounts()))
    with attempt("restore the services"):
        restore_services(journal, before, had_own_ca)
    with attempt("restore the kernel's settings"):
        kernel.restore_settings(before)
    if failures:
        sys.exit("\n".join(failures))
    left = differences(before["files"], index())
    if left:
        more = f" and {len(left) - 8} more" if len(left) > 8 else ""
        warnings.append(f"a command or someone else changed these, which are left so: {', '.join(left[:8])}{more}")
    # The copies may go only once what was put back is on the disk.
    os.sync()
    os.remove(journal.path)
    must("rm", "-rf", f"{journal.folder}/copies")
    print(*warnings, sep="\n", end="")


def main() -> None:
    action, *arguments = sys.argv[1:]
    if action == "install":
        sys.exit(install(arguments))
    with contextlib.ExitStack() as turns:
        # A package manager that is cut short leaves its database broken.
        for name in ["packages", "journal"] if action == "undo" else ["journal"]:
            turns.enter_context(turn(name))
        journal = Journal(FOLDER)
        try:
            if action == "begin":
                begin(journal, json.loads(arguments[0]))
            elif action == "note":
                note_files(journal, arguments)
            elif action == "present":
                print(json.dumps(present()))
            else:
                undo(journal)
        except OSError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
