"""nights.py FOLDER NIGHTS CELLS: writes made-up nightly runs, for the benchmark of `trend` and for its picture.

No cluster runs. The oldest third of the nights has just the keys that the first release wrote in harness/tests/released,
whose cells are the patterns for all. The verdicts, versions and times follow the script in `night_of`.
"""

import copy
import hashlib
import itertools
import json
import random
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

Json = dict[str, Any]

RELEASED = Path(__file__).parents[2] / "harness/tests/released"
FIRST_NIGHT = datetime(2026, 12, 1, 1, 23)
SUBJECTS = {"the API": 9.0, "the API on server-1": 7.0, "the Service default/web": 1.5}


def released(name: str) -> Json:
    """Returns the run.json of one of the first release's runs."""
    command = ["tar", "--extract", "--to-stdout", "--wildcards", "--file", f"{RELEASED}/{name}.tar.zst", "*run.json"]
    run: Json = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return run


PASSED, FAILED, KILLED = released("passed"), released("failed"), released("killed")


def all_labels(count: int) -> list[dict[str, str]]:
    points = itertools.product(range(32, 100), ["k3s", "rke2"], ["in-place", "suc", "replace"], ["false", "true"])
    return [
        {"distro": distro, "to": f"v1.{minor - 1}", "method": method, "cis": cis}
        for minor, distro, method, cis in itertools.islice(points, count)
    ]


def outages(subject: str, seconds: float) -> Json:
    span = {"from": 40.0, "to": 40.0 + seconds, "failure": "Connection refused"}
    return {"subject": subject, "longest": seconds, "total": seconds, "outages": [span], "unknown": []}


def fail(cell: Json, step: str, cause: str) -> None:
    failure = copy.deepcopy(FAILED["cells"][0]["failures"][0])
    failure["step"] = step
    failure["diagnosis"]["cause"] = cause
    cell.update(verdict="failed", cause=cause, failures=[failure])


def night_of(labels: dict[str, str], index: int, night: int, chance: random.Random) -> Json:
    """Returns one cell's result on one night."""
    distro, to, method, cis = labels.values()
    minor = int(to.removeprefix("v1."))
    name = "example/" + ",".join(f"{axis}={label}" for axis, label in labels.items())
    is_killed = night == 13 and index % 6 == 4
    cell: Json = copy.deepcopy((KILLED if is_killed else PASSED)["cells"][0])
    cell.update(id=name, scenario="example", matrix=labels, labels=labels, index=index, folder=f"cells/{index}")
    if is_killed:
        return cell

    build = "+k3s1" if distro == "k3s" else "+rke2r1"
    patch = 3 + (night >= (21 if distro == "k3s" else 23))
    cell["versions"] = {f"v1.{each}": f"v1.{each}.{patch}{build}" for each in (minor - 1, minor)}
    slowness = 1.7 if (distro, to, method) == ("k3s", "v1.34", "replace") and night >= 21 else 1.0
    seconds = (70 if distro == "k3s" else 190) * slowness * chance.uniform(0.92, 1.08)
    cell["upgrade_seconds"] = round(seconds, 3)
    cell["outages"] = [outages(who, round(usual * chance.uniform(0.85, 1.15), 3)) for who, usual in SUBJECTS.items()]

    pod = "".join(chance.choices("bcdfghjklmnpqrstvwxz2456789", k=5))
    if (distro, to, cis) == ("rke2", "v1.36", "true") and night >= 23:
        fail(cell, "6. expect jobs", f"Pod kube-system/helm-install-ingress-{pod}: it violates PodSecurity restricted")
    elif (distro, to, method) == ("k3s", "v1.33", "suc") and 8 <= night < 12:
        fail(cell, "6. expect jobs", f"Pod system-upgrade/apply-server-{pod}: its image cannot be pulled")
    elif (distro, to, method, cis) == ("k3s", "v1.35", "replace", "false") and night >= 28:
        fail(cell, "6. expect healthy", f"Log of kube-system/coredns-{pod}: no route to 10.42.{night}.7:53")
    elif (distro, method) == ("rke2", "replace") and minor < 33 and chance.random() < 0.12:
        first = {"verdict": "failed", "seconds": 300.0, "cause": "etcd has no leader", "folder": cell["folder"]}
        cell.update(flaky=True, failure_rate=0.5, attempts=[first, {**first, "verdict": "passed", "cause": None}])
    elif chance.random() < 0.008 or (night, index) == (29, 40):
        cell.update(verdict="error", cause="cannot download a release file", upgrade_seconds=0.0, outages=[])
    return cell


def add_later_keys(cell: Json) -> None:
    cell["scenario_digest"] = hashlib.sha256(cell["id"].encode()).hexdigest()
    for phase in cell["phases"]:
        number, _, title = phase["name"].partition(". ")
        if title:
            phase["kind"] = {"step": {"number": int(number), "is_upgrade": "upgrade" in title}}


def main(folder: Path, nights: int, count: int) -> None:
    chance = random.Random(1)
    for night in range(nights):
        started = FIRST_NIGHT + timedelta(days=night)
        cells = [night_of(labels, index, night, chance) for index, labels in enumerate(all_labels(count))]
        for cell in cells if night >= nights // 3 else []:
            add_later_keys(cell)
        run = {**PASSED, "id": f"{started:%Y%m%d-%H%M%S}-0000", "started": f"{started.isoformat()}Z", "cells": cells}
        path = folder / f"{started:%F}/run.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(run, indent=2))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
