"""versions.py [DISTRO]: prints, as JSON, the version that each running Kubernetes component reports of itself.

It asks the program that a process was started from, since the file on disk may already be newer.
"""

from __future__ import annotations

import glob
import json
import os
import re
import subprocess
import sys

COMPONENTS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy")
# hopcheck writes the name of the distro's own program here, if it has one. A machine with no files of ours is told it.
DISTRO_FILE = os.path.join(os.path.dirname(sys.argv[0]), "distro-program")


def distro_programs() -> list[str]:
    try:
        with open(DISTRO_FILE, encoding="utf-8") as file:
            return file.read().split()
    except FileNotFoundError:
        return []


def component(process: str, distros: list[str]) -> str | None:
    with open(f"{process}/cmdline", "rb") as file:
        words = file.read().decode(errors="replace").replace("\0", " ").split()
    name = os.path.basename(words[0]) if words else ""
    # A distro may rename itself from "NAME server" to "NAME-server" and back as it starts.
    distro, _, role = "-".join([name, *words[1:2]]).partition("-")
    if distro in distros and role.startswith(("server", "agent")):
        return distro
    return name if name in COMPONENTS else None


def ask(process: str, name: str) -> subprocess.Popen[str]:
    return subprocess.Popen([name, "--version"], executable=f"{process}/exe", stdout=subprocess.PIPE, text=True)


def main() -> None:
    distros = sys.argv[1:] or distro_programs()
    asked = []
    for process in glob.glob("/proc/[0-9]*"):
        try:
            if name := component(process, distros):
                asked.append((name, ask(process, name)))
        except OSError:
            continue  # It ended meanwhile.
    answers = ((name, re.search(r"v\d+\.\d+\.\d+\S*", program.communicate()[0])) for name, program in asked)
    print(json.dumps(sorted({(name, found.group()) for name, found in answers if found})))


if __name__ == "__main__":
    main()
