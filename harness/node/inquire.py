"""inquire.py: prints, as JSON, what is wrong on this node that no unit and no log tells of."""

from __future__ import annotations

import contextlib
import glob
import json
import os
import re
import subprocess

# Kubernetes and its network plugins drop packets all day, in chains of their own.
ROUTINE_CHAINS = ("KUBE-", "cali-", "CILIUM", "FLANNEL", "CNI-")
DROPPED = re.compile(r"\[[1-9]\d*:\d+\] (-A (\S+) .*-j (?:DROP|REJECT).*)")


def frozen() -> list[str]:
    """Returns the names of the programs that a signal has stopped."""
    found = set()
    for process in glob.glob("/proc/[0-9]*"):
        with contextlib.suppress(OSError), open(f"{process}/stat", "rb") as stat, open(f"{process}/cmdline", "rb") as line:
            if stat.read().rpartition(b")")[2].split()[:1] == [b"T"]:
                # k3s rewrites its first argument to hold its role too.
                found.add(os.path.basename(re.split("[\0 ]", line.read().decode(errors="replace"))[0]))
    return sorted(found)


def dropping(saved: str) -> list[str]:
    """Returns the rules that have dropped a packet, from what `iptables-save --counters` has printed."""
    rules = []
    table = ""
    for line in saved.splitlines():
        if line.startswith("*"):
            table = line[1:]
        rule = DROPPED.fullmatch(line)
        # hopcheck isolates and partitions nodes in the mangle table.
        if rule and table != "mangle" and not rule[2].startswith(ROUTINE_CHAINS):
            rules.append(f"-t {table} {rule[1]}")
    return rules


def main() -> None:
    saved = ""
    with contextlib.suppress(OSError):
        saved = subprocess.run(["iptables-save", "--counters"], stdout=subprocess.PIPE, check=False).stdout.decode()
    print(json.dumps({"frozen": frozen(), "dropping": dropping(saved)}))


if __name__ == "__main__":
    main()
