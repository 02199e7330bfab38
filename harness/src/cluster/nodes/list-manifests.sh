# shellcheck shell=sh
# list-manifests.sh FOLDER SECONDS: prints the checksum and the path of each manifest that was written in the last
# SECONDS and that the distro will apply.
find "$1" -type f -newerct "$2 seconds ago" \( -name '*.yaml' -o -name '*.yml' -o -name '*.json' \) \
    ! -name '.*' ! -name 'hopcheck-*' | while read -r file; do
    # The distro deletes the files of what is disabled.
    [ -e "$file.skip" ] || sha256sum "$file" 2>/dev/null || true
done
