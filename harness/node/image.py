"""image.py ARCHIVE NAME COMMAND [PATH | SOURCE:TARGET]...: makes an image from files of this node.

Every image holds busybox. A program brings the libraries that it links to. COMMAND is a JSON list.
"""

from __future__ import annotations

import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
# Where the applets' links lead in an image whose wget is a script.
WITHOUT_WGET = "busybox-without-wget"
PASSWD = b"root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n"


def add_bytes(archive: tarfile.TarFile, name: str, content: bytes, mode: int = 0o644) -> None:
    entry = tarfile.TarInfo(name.lstrip("/"))
    entry.size = len(content)
    entry.mode = mode
    archive.addfile(entry, io.BytesIO(content))


def add_special(archive: tarfile.TarFile, name: str, kind: bytes, mode: int, link: str = "") -> None:
    entry = tarfile.TarInfo(name)
    entry.type = kind
    entry.mode = mode
    entry.linkname = link
    archive.addfile(entry)


def files_under(source: str, target: str) -> dict[str, str]:
    """Maps paths in the image to paths on the node, for one file or for all files in a folder."""
    if not os.path.isdir(source):
        return {target: source}
    paths = (os.path.join(folder, name) for folder, _, names in os.walk(source) for name in names)
    return {target + path[len(source) :]: path for path in paths if os.path.isfile(path)}


def libraries(paths: list[str]) -> dict[str, str]:
    """Finds the libraries that the programs among these paths link to. Each keeps its path in the image."""
    programs = [path for path in paths if path.endswith(".so") or "/bin/" in path]
    listed = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=False).stdout
    return {path: path for path in re.findall(r"(/\S+) \(0x", listed)}


def mended_wget(busybox: str) -> dict[str, bytes]:
    """Returns the files that give an image `wget -T`, if this busybox lacks that. Debian's crashes on it.

    Its shell runs an applet in place of any program of that name. So the applets come from a copy in which wget has
    another name, one that keeps its place in the sorted list.
    """
    usage = subprocess.run(["busybox", "wget", "--help"], capture_output=True, text=True, check=False)
    if "-T SEC" in usage.stdout + usage.stderr:
        return {}
    renamed = Path(busybox).read_bytes().replace(b"\0wget\0which\0", b"\0wge_\0which\0")
    return {f"/bin/{WITHOUT_WGET}": renamed, "/bin/wget": Path(__file__).with_name("wget.sh").read_bytes()}


def layer(wanted: list[str]) -> bytes:
    """Returns the image's only layer, as a tar archive."""
    files = {"/bin/busybox": shutil.which("busybox") or sys.exit("this node has no busybox")}
    for item in wanted:
        source, _, target = item.partition(":")
        files.update(files_under(source, target or source))
    files.update(libraries(list(files.values())))
    applets = subprocess.run(["busybox", "--list"], capture_output=True, text=True, check=True).stdout.split()
    mended = mended_wget(files["/bin/busybox"])
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for folder, mode in (("bin", 0o755), ("etc", 0o755), ("root", 0o700), ("tmp", 0o1777)):
            add_special(archive, folder, tarfile.DIRTYPE, mode)
        add_bytes(archive, "etc/passwd", PASSWD)
        for applet in applets:
            if f"/bin/{applet}" not in [*files, *mended]:
                add_special(archive, f"bin/{applet}", tarfile.SYMTYPE, 0o777, WITHOUT_WGET if mended else "busybox")
        for target, program in mended.items():
            add_bytes(archive, target, program, 0o755)
        for target, source in sorted(files.items()):
            with open(source, "rb") as file:
                add_bytes(archive, target, file.read(), 0o755)
    return content.getvalue()


def main() -> None:
    path, name, command, *wanted = sys.argv[1:]
    content = layer(wanted)
    config = {
        "architecture": ARCHITECTURES[os.uname().machine],
        "os": "linux",
        # The label gives each name an image of its own. Otherwise a pod's status may show another tag than its spec.
        "config": {"Cmd": json.loads(command), "Env": ["PATH=/usr/bin:/bin"], "Labels": {"hopcheck.local/name": name}},
        "rootfs": {"type": "layers", "diff_ids": ["sha256:" + hashlib.sha256(content).hexdigest()]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with tarfile.open(path, mode="w") as archive:
        add_bytes(archive, "manifest.json", json.dumps(manifest).encode())
        add_bytes(archive, "config.json", json.dumps(config).encode())
        add_bytes(archive, "layer.tar", content)


if __name__ == "__main__":
    main()
