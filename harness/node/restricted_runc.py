"""Lets pods start on a node whose root lacks CAP_SYS_RESOURCE.

Container runtimes ask runc for that capability, for lower OOM scores and for higher limits, all of
which it needs. Each runtime's runc is replaced by a wrapper that trims the request first.

restricted_runc.py wrap GLOB...   keeps wrapping every runc that appears at these paths
restricted_runc.py trim ARGS...   trims the files that runc's arguments name
"""

from __future__ import annotations

import glob
import json
import os
import resource
import sys
import time
from typing import Any

WRAPPER = """#!/bin/sh
case " $* " in *" create "* | *" exec "*) python3 -IS {script} trim "$@" ;; esac
exec "$0.real" "$@"
"""


def trim_process(process: dict[str, Any]) -> None:
    """Takes out of an OCI process what only CAP_SYS_RESOURCE could grant."""
    for names in process.get("capabilities", {}).values():
        if names and "CAP_SYS_RESOURCE" in names:
            names.remove("CAP_SYS_RESOURCE")
    if "oomScoreAdj" in process:
        with open("/proc/self/oom_score_adj", encoding="ascii") as own:
            process["oomScoreAdj"] = max(process["oomScoreAdj"], int(own.read()))
    for limit in process.get("rlimits") or []:
        _, hard = resource.getrlimit(getattr(resource, limit["type"]))
        if hard != resource.RLIM_INFINITY:
            limit.update(hard=min(limit["hard"], hard), soft=min(limit["soft"], hard))


def trim(arguments: list[str]) -> None:
    """Rewrites the bundle of `runc create`, or the process file of `runc exec`."""
    for flag, value in zip(arguments, arguments[1:]):
        path = {"--bundle": f"{value}/config.json", "--process": value}.get(flag)
        if path:
            with open(path, "r+", encoding="utf-8") as file:
                request = json.load(file)
                trim_process(request.get("process", request))
                file.seek(0)
                json.dump(request, file)
                file.truncate()


def wrap(runc: str) -> None:
    """Puts the wrapper in the place of one runc, unless that is wrapped already or is still being written."""
    # k3s verifies its files in a -tmp folder, and RKE2 writes its own in place.
    is_finished = "-tmp/" not in runc and time.time() - os.stat(runc).st_ctime > 0.5
    if not is_finished or os.path.exists(f"{runc}.real"):
        return
    with open(f"{runc}.new", "w", encoding="ascii") as wrapper:
        wrapper.write(WRAPPER.format(script=sys.argv[0]))
    os.chmod(f"{runc}.new", 0o755)
    os.link(runc, f"{runc}.real")
    os.rename(f"{runc}.new", runc)


def keep_wrapping(patterns: list[str]) -> None:
    while True:
        for pattern in patterns:
            for runc in glob.glob(pattern):
                wrap(runc)
        time.sleep(0.25)


def main() -> None:
    action = {"trim": trim, "wrap": keep_wrapping}[sys.argv[1]]
    action(sys.argv[2:])


if __name__ == "__main__":
    main()
