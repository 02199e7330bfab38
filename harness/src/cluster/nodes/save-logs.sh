# shellcheck shell=sh
# save-logs.sh UNIT=FILE...: writes the files to the disk. A log that lost its end would be read on from too far in.
for log; do sync -- "${log#*=}" || true; done
