"""What a cluster leaves in the kernel: firewall rules, links, routes, settings and modules."""

import contextlib
import glob
import os
import re
import shutil
from typing import Dict, List

from entries import Entry
from system import must, new_among, read, run, write

# In this order, since a change of ip_forward also changes settings of each interface.
SYSCTLS = """net/ipv4/ip_forward net/ipv4/conf/all/* net/ipv4/conf/default/* net/ipv4/conf/*/* net/ipv4/vs/*
    net/ipv6/conf/all/forwarding net/ipv6/conf/*/forwarding net/ipv6/conf/*/accept_ra net/bridge/*
    net/netfilter/nf_conntrack_max net/netfilter/nf_conntrack_[tu][cd]p_* vm/overcommit_memory vm/panic_on_oom
    kernel/panic kernel/panic_on_oops kernel/keys/root_max*""".split()
# Links, modules and tables that are new are removed only if they have a name that a cluster would give them.
LINKS = "hopcheck* cni0 flannel* cali* vxlan*.calico wireguard.cali cilium_* lxc_health kube-* nodelocaldns".split()
MODULES = """overlay br_netfilter bridge stp llc veth vxlan *udp_tunnel ipip wireguard ip_vs* ip_set* xt_* ipt_* ip6t_*
    ip*table* nf_* nft_* nfnetlink* x_tables""".split()
TABLES = "filter nat mangle raw kube-proxy* calico* flannel* cni_*".split()
SETS = "KUBE-* cali* cilium*".split()
POD_ROUTES = re.compile(r"(blackhole )?10\.42\.")
SELINUX_MODE = "/sys/fs/selinux/enforce"


def sysctls() -> Dict[str, str]:
    values = {path: read(path) for pattern in SYSCTLS for path in sorted(glob.glob(f"/proc/sys/{pattern}"))}
    return {path: value for path, value in values.items() if value is not None}


def modules() -> List[str]:
    return [line.split(" ")[0] for line in (read("/proc/modules") or "").splitlines()]


def routes() -> List[str]:
    return [line.strip() for line in run("ip", "-4", "route", "show").stdout.splitlines()]


def firewall() -> Dict[str, Dict[str, str]]:
    """Returns the text of each table of iptables, by the program that has it."""
    found: Dict[str, Dict[str, str]] = {}
    for family in ["iptables", "ip6tables"]:
        backends = [name for name in [f"{family}-legacy", f"{family}-nft"] if shutil.which(f"{name}-save")]
        for program in backends or [family]:
            saved = re.sub(r"(?m)^#.*\n| \[\d+:\d+\]$", "", run(f"{program}-save").stdout)
            tables = re.finditer(r"(?ms)^\*(\w+)$.*?^COMMIT\n", saved)
            found[program] = {table.group(1): table.group(0) for table in tables}
    return found


def nft_tables() -> List[str]:
    return run("nft", "list", "tables").stdout.splitlines()


def ip_sets() -> List[str]:
    return run("ipset", "list", "-name").stdout.split()


def state() -> Entry:
    return {
        "sysctls": sysctls(),
        "modules": modules(),
        "links": os.listdir("/sys/class/net"),
        "routes": routes(),
        "firewall": firewall(),
        "nft": nft_tables(),
        "sets": ip_sets(),
        "selinux": read(SELINUX_MODE),
    }


def restore_firewall(before: Entry) -> None:
    for program, tables in firewall().items():
        for name, table in tables.items():
            chains = "".join(f":{chain} ACCEPT\n" for chain in re.findall(r"(?m)^:(\S+) (?:ACCEPT|DROP)$", table))
            wanted = before["firewall"].get(program, {}).get(name, f"*{name}\n{chains}COMMIT\n")
            if wanted != table:
                must(f"{program}-restore", given=re.sub(r"(?m)^(:.*)$", r"\1 [0:0]", wanted))
    for table in set(nft_tables()) - set(before["nft"]):
        if new_among(table.split(" ")[-1:], [], TABLES):
            run("nft", "delete", *table.split(" "))
    for name in new_among(ip_sets(), before["sets"], SETS):
        run("ipset", "destroy", name)


def restore_network(before: Entry) -> None:
    for link in new_among(os.listdir("/sys/class/net"), before["links"], LINKS):
        run("ip", "link", "delete", link)
    for route in set(routes()) - set(before["routes"]):
        if POD_ROUTES.match(route):
            run("ip", "route", "delete", *route.split(" ")[: 2 if route.startswith("blackhole") else 1])
    # The first pod's network namespace makes this folder a mount.
    if "/run/netns" not in before["mounts"] and os.path.isdir("/run/netns") and not os.listdir("/run/netns"):
        run("umount", "/run/netns")


def restore_settings(before: Entry) -> None:
    for path, value in before["sysctls"].items():
        if read(path) not in (None, value):
            with contextlib.suppress(OSError):
                write(path, value)
    if before["selinux"] not in (None, read(SELINUX_MODE)):
        must("setenforce", before["selinux"])
    # A container's modules are its host's. Those that are in use refuse to go, and some free others as they do.
    if run("systemd-detect-virt", "--container").returncode != 0:
        for _ in range(4):
            run("rmmod", *new_among(modules(), before["modules"], MODULES))
