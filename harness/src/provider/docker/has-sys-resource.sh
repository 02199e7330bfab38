# shellcheck shell=sh
# has-sys-resource.sh: succeeds if this container has CAP_SYS_RESOURCE, which is bit 24 of the mask.
mask=$(sed -n 's/^CapBnd:\s*//p' /proc/self/status)
[ $((0x$mask >> 24 & 1)) = 1 ]
