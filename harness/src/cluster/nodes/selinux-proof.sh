# shellcheck shell=sh
# selinux-proof.sh: runs in a pod, and prints whether it could write to /host, and its own label.
# That folder has a label that no confined pod may write to.
touch /host/hopcheck-proof && outcome=written || outcome=refused
rm -f /host/hopcheck-proof
echo "proof $outcome $(tr -d '\0' </proc/self/attr/current)"
