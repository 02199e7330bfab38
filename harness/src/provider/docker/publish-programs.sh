# shellcheck shell=sh
# publish-programs.sh DRAFT PATH...: moves each program's folder from the draft to its path, and removes old drafts.
# A program appears whole or not at all, and one that another process has put there meanwhile stays.
draft=$1
shift
for path; do
    [ -e "$path" ] || mv -T "$draft/$(basename "${path%/*}")" "${path%/*}" || [ -e "$path" ]
done
rm -rf "$draft"
find "${draft%/*}" -maxdepth 1 -name 'draft-*' -mmin +600 -exec rm -rf {} +
