"""versions.py: prints, as JSON, the version that each running Kubernetes component reports of itself.

It asks the program that a process was started from, since the file on disk may already be newer.
"""

from __future__ import annotations

import glob
import json
import os
import re
import subprocess

COMPONENTS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy")
DISTROS = ("k3s", "rke2")


def component(process: str) -> str | None:
    with open(f"{process}/cmdline", "rb") as file:
        words = file.read().decode(errors="replace").replace("\0", " ").split()
    name = os.path.basename(words[0]) if words else ""
    # k3s renames itself from "k3s server" to "k3s-server" and back as it starts.
    distro, _, role = "-".join([name, *words[1:2]]).partition("-")
    if distro in DISTROS and role.startswith(("server", "agent")):
        return distro
    return name if name in COMPONENTS else None


def version(process: str, name: str) -> str | None:
    said = subprocess.run([name, "--version"], executable=f"{process}/exe", capture_output=True, text=True, check=False)
    found = re.search(r"v\d+\.\d+\.\d+\S*", said.stdout)
    return found.group() if found else None


def main() -> None:
    running = set()
    for process in glob.glob("/proc/[0-9]*"):
        try:
            if (name := component(process)) and (found := version(process, name)):
                running.add((name, found))
        except OSError:
            continue  # It ended meanwhile.
    print(json.dumps(sorted(running)))


if __name__ == "__main__":
    main()
