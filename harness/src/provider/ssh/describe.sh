# shellcheck shell=sh
# describe.sh: prints what a node must know of its machine, as NAME=VALUE lines. It changes nothing.
[ -d /run/systemd/system ] || { echo "it does not run systemd" >&2; exit 1; }
command -v ip >/dev/null || { echo "it lacks the program ip; install iproute2" >&2; exit 1; }
echo "machine=$(uname -m)"
echo "system=$(sed -n 's/^PRETTY_NAME=//p' /etc/os-release | tr -d '"')"
echo "container=$(systemd-detect-virt --container || true)"
echo "capabilities=$(sed -n 's/^CapBnd:.//p' /proc/self/status)"
echo "busybox=$(busybox --list 2>/dev/null | grep -x httpd || true)"
echo "connection=$SSH_CONNECTION"
echo "default=$(ip -4 route show default | sed -n '1s/.* dev \([^ ]*\).*/\1/p')"
ip -4 -oneline address show scope global | while read -r _ interface _ address _; do
    echo "address=${address%/*} $interface"
done
