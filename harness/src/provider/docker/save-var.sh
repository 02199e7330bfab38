# shellcheck shell=sh
# save-var.sh: copies a stopped node's /var into the volume at /checkpoint, and prints the bytes that it takes up.
cp --archive --reflink=auto /var/. /checkpoint
du -sB1 /checkpoint | cut -f1
