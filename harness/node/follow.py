"""follow.py PLACES TIME_SCALE [UNIT=FILE]...: streams this node's journal, unit states and pod logs as JSON lines.

Pod logs come from the kubelet's files, so they outlive their pods and need no API server.
PLACES is JSON that says how far the journal and each file were read before, and which units ran then.
A number on standard input is answered with {"synced": number} once all logged before it is out.
"""

from __future__ import annotations

import contextlib
import glob
import json
import os
import select
import subprocess
import sys
import syslog
import time
from typing import Any, Iterator

# The time scale multiplies the first of these, and its square multiplies the second.
POLL_SECONDS = 0.2
SYNC_POLL_SECONDS = 0.01
POD_LOGS = "/var/log/pods/*_*_*/*/*.log"
BOOT_ID = "/proc/sys/kernel/random/boot_id"
LONGEST_LINE = 16384
# The descriptor of standard input.
REQUESTS = 0
SYNC_TAG = "hopcheck-sync"
# This tells our marks from those of earlier followers. A process id would not, since a new boot may repeat it.
FOLLOWER = os.urandom(8).hex()
# A mark that has not come back after this long is sent again. The time scale multiplies it.
RESEND_SECONDS = 1.0
# The keys of `places` that start with this name the units that were last seen running.
RUNNING = "running "
RESTART_SCHEDULED = "5eb03494b6584870a536b337290809b3"
JOURNAL_FIELDS = "MESSAGE,MESSAGE_ID,UNIT,SYSLOG_IDENTIFIER,_SYSTEMD_UNIT,_PID"
JOURNALCTL = ["journalctl", "--all", "--output=json", f"--output-fields={JOURNAL_FIELDS}"]


def send(kind: str, body: Any) -> None:
    sys.stdout.write(json.dumps({kind: body}) + "\n")


def emit(kind: str, body: Any) -> None:
    send("own", {kind: body})


def emit_lines(source: dict[str, Any], lines: list[str]) -> None:
    if lines:
        emit("lines", {"source": source, "text": "\n".join(line[:LONGEST_LINE] for line in lines)})


class Lines:
    """A reader of whole lines from a descriptor. It keeps an unfinished line for later."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.unfinished = b""
        self.at_end = False

    def read(self) -> list[str]:
        data = os.read(self.descriptor, 1 << 18)
        self.at_end = not data
        whole, newline, self.unfinished = (self.unfinished + data).rpartition(b"\n")
        return whole.decode(errors="replace").split("\n") if newline else []


class LogFile:
    """One open log of a unit or a container, which is read on from its entry in `places`."""

    def __init__(self, path: str, source: dict[str, Any], places: dict[str, str]) -> None:
        descriptor = os.open(path, os.O_RDONLY)
        self.key = f"{os.fstat(descriptor).st_ino} {path}"
        self.place = os.lseek(descriptor, int(places.pop(self.key, "0")), os.SEEK_SET)
        self.lines = Lines(descriptor)
        self.source = source
        self.partial: dict[str, str] = {}
        emit("opened", source)

    def unwrapped(self, lines: list[str]) -> Iterator[str]:
        """Yields the text that a container printed.

        The runtime writes "TIME STREAM P|F TEXT", and cuts long lines into P parts.
        """
        for line in lines:
            fields = line.split(" ", 3)
            if len(fields) < 4:
                yield line
                continue
            _, stream, tag, text = fields
            text = self.partial.get(stream, "") + text
            self.partial[stream] = text[:LONGEST_LINE] if tag == "P" else ""
            if tag != "P":
                yield text

    def forward(self) -> None:
        """Sends the log up to where it ends now, so that one that never rests does not keep the others waiting."""
        end = os.fstat(self.lines.descriptor).st_size
        while os.lseek(self.lines.descriptor, 0, os.SEEK_CUR) < end:
            lines = self.lines.read()
            emit_lines(self.source, lines if "unit" in self.source else list(self.unwrapped(lines)))
            if self.lines.at_end:
                break
        # A container that ends without a newline leaves a part that nothing finishes.
        emit_lines(self.source, list(filter(None, self.partial.values())))
        self.partial = {}
        place = os.lseek(self.lines.descriptor, 0, os.SEEK_CUR) - len(self.lines.unfinished)
        if place != self.place:
            self.place = place
            send("places", {self.key: str(place)})

    def close(self) -> None:
        """Says that the file's place can be forgotten."""
        os.close(self.lines.descriptor)
        send("places", {self.key: ""})


class Files:
    """The log files of the node. They are followed by inode, so that a rotated or deleted one is read to its end."""

    def __init__(self, units: dict[str, str], places: dict[str, str]) -> None:
        self.units = units
        self.places = places
        self.open: dict[int, LogFile] = {}

    def sources(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for unit, path in self.units.items():
            yield path, {"unit": unit}
        for path in sorted(glob.glob(POD_LOGS)):
            pod, container, _ = path.split("/")[-3:]
            namespace, name, uid = pod.split("_", 2)
            yield path, {"pod": {"namespace": namespace, "name": name, "container": container, "uid": uid}}

    def poll(self) -> None:
        """Opens the logs that are new, sends what each has gained, and closes those that were deleted."""
        present = set()
        for path, source in self.sources():
            try:
                inode = os.stat(path).st_ino
                if inode not in self.open:
                    self.open[inode] = LogFile(path, source, self.places)
                present.add(inode)
            except FileNotFoundError:
                pass
        for inode, file in list(self.open.items()):
            file.forward()
            if inode not in present and os.fstat(file.lines.descriptor).st_nlink == 0:
                self.open.pop(inode).close()


def show(units: set[str], properties: str) -> Iterator[dict[str, str]]:
    command = ["systemctl", "show", f"--property={properties}", "--", *sorted(units)]
    shown = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    for block in filter(str.strip, shown.split("\n\n")):
        yield dict(line.split("=", 1) for line in block.splitlines())


def emit_states(units: set[str]) -> None:
    """Sends how these units stand, and when each last became active, which shows a start between two samples."""
    for state in show(units, "Id,ActiveState,SubState,ActiveEnterTimestampMonotonic"):
        sample = {"active": state["ActiveState"], "sub": state["SubState"]}
        emit("state", {"unit": short(state["Id"]), **sample, "began": int(state["ActiveEnterTimestampMonotonic"])})
        send("places", {RUNNING + state["Id"]: "yes" if sample["active"] == "active" else ""})


def emit_earlier_units(places: dict[str, str]) -> None:
    """Samples the units that an earlier follower left running. One that a new boot does not start logs nothing."""
    if units := {key[len(RUNNING) :] for key in places if key.startswith(RUNNING)}:
        emit_states(units)
        # The log of a quiet unit is being read too, though no line shows it.
        for unit in show(units, "Id,LoadState,StandardOutput"):
            if unit.get("LoadState") == "loaded" and unit.get("StandardOutput", "").startswith("journal"):
                emit("opened", {"unit": short(unit["Id"])})


def short(unit: str) -> str:
    return unit[: -len(".service")] if unit.endswith(".service") else unit


def message_of(entry: dict[str, Any]) -> str:
    """Returns the text of a journal entry. journalctl gives text that is not printable as a list of bytes."""
    message: str | list[int] = entry.get("MESSAGE") or ""
    return bytes(message).decode(errors="replace") if isinstance(message, list) else message


def forward_journal(lines: list[str], files: Files) -> int:
    """Sends these journal entries by unit, and returns the last request to sync that they answered, or else 0."""
    changed = set()
    syncs = []
    by_unit: dict[str, list[str]] = {}
    for line in lines:
        entry = json.loads(line)
        message = message_of(entry)
        if entry.get("SYSLOG_IDENTIFIER") == SYNC_TAG:
            follower, _, number = message.partition(" ")
            if follower == FOLLOWER:
                syncs.append(int(number))
            continue
        # sudo logs hopcheck's own commands, whose words must not pass for something that happened.
        if entry.get("SYSLOG_IDENTIFIER") == "sudo":
            continue
        # What systemd itself says about a service belongs in that service's log.
        about = entry.get("UNIT") if entry.get("_PID") == "1" else None
        if about and not about.endswith(".service"):
            continue
        unit = short(about or entry.get("_SYSTEMD_UNIT") or entry.get("SYSLOG_IDENTIFIER") or "journal")
        by_unit.setdefault(unit, []).append(message)
        if about:
            changed.add(about)
            if entry.get("MESSAGE_ID") == RESTART_SCHEDULED:
                emit_lines({"unit": unit}, by_unit.pop(unit))
                emit("restarted", unit)
    for unit, messages in by_unit.items():
        emit_lines({"unit": unit}, messages)
    if lines:
        send("places", {"journal": json.loads(lines[-1])["__CURSOR"]})
    if changed:
        emit_states(changed)
    for sync in syncs:
        files.poll()
        send("synced", sync)
    return max(syncs, default=0)


def resume_journal(cursor: str | None, files: Files) -> list[str]:
    """Forwards what is left of earlier boots, and returns the flags that go on from there."""
    if cursor is None:
        return ["--boot"]
    # Unless journalctl is told to merge, it may read only this boot.
    after = ["--merge", f"--after-cursor={cursor}"]
    with open(BOOT_ID, encoding="ascii") as file:
        boot = file.read().strip().replace("-", "")
    if f"b={boot}" in cursor:
        return after
    # After a power cut, a new boot reuses the numbers of entries that were lost, so a cursor would skip its first.
    said = subprocess.run(JOURNALCTL + after, capture_output=True, check=False).stdout
    lines = [line.decode(errors="replace") for line in said.splitlines() if line.startswith(b"{")]
    forward_journal([line for line in lines if json.loads(line)["_BOOT_ID"] != boot], files)
    return ["--boot"]


def wake_journal_readers() -> None:
    """Touches the journal to wake its readers, which journald itself does only four times a second."""
    for path in glob.glob("/var/log/journal/*/system.journal"):
        with contextlib.suppress(OSError):
            os.utime(path)


class Marks:
    """The requests to sync. Each goes through the journal, so that it comes out after all that went in before."""

    def __init__(self, resend_seconds: float) -> None:
        self.resend_seconds = resend_seconds
        # The latest request, while it has no answer. That answer also serves the requests before it.
        self.awaited = 0
        self.sent_at = 0.0

    def send(self, number: int) -> None:
        syslog.syslog(f"{FOLLOWER} {number}")
        self.awaited, self.sent_at = number, time.monotonic()

    def follow_up(self, answered: int) -> None:
        """Takes an answer, or 0 for none. A late mark is sent again, since syslog drops it while journald is away."""
        if answered >= self.awaited:
            self.awaited = 0
        elif time.monotonic() - self.sent_at >= self.resend_seconds:
            self.send(self.awaited)


def follow(journal: Lines, files: Files, time_scale: float) -> None:
    """Forwards the journal and the files, and answers requests to sync, until the journal or the requests end."""
    poll_seconds = POLL_SECONDS * time_scale
    sync_poll_seconds = SYNC_POLL_SECONDS * time_scale**2
    requests = Lines(REQUESTS)
    polled = 0.0
    marks = Marks(RESEND_SECONDS * time_scale)
    while not (journal.at_end or requests.at_end):
        timeout = sync_poll_seconds if marks.awaited else poll_seconds
        ready, _, _ = select.select([REQUESTS, journal.descriptor], [], [], timeout)
        if marks.awaited and not ready:
            wake_journal_readers()
        if REQUESTS in ready:
            for number in requests.read():
                marks.send(int(number))
        marks.follow_up(forward_journal(journal.read(), files) if journal.descriptor in ready else 0)
        if time.monotonic() - polled >= poll_seconds:
            files.poll()
            polled = time.monotonic()
        sys.stdout.flush()


def main() -> None:
    syslog.openlog(SYNC_TAG)
    places = json.loads(sys.argv[1])
    time_scale = float(sys.argv[2])
    units = dict(argument.split("=", 1) for argument in sys.argv[3:])
    files = Files(units, places)
    command = [*JOURNALCTL, "--follow", "--lines=all", *resume_journal(places.get("journal"), files)]
    emit_earlier_units(places)
    journal = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    with journal:
        assert journal.stdout is not None
        try:
            follow(Lines(journal.stdout.fileno()), files, time_scale)
        finally:
            journal.kill()


if __name__ == "__main__":
    main()
