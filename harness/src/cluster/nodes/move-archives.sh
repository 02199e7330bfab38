# shellcheck shell=sh
# move-archives.sh FROM TO PREFIX: moves the archives whose names start with the prefix, and removes FROM if it is then empty.
for archive in "$1/$3"*; do
    [ -e "$archive" ] || exit 0
    mkdir -p "$2"
    mv "$archive" "$2"
done
rmdir "$1" 2>/dev/null || true
