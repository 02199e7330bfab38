# shellcheck shell=sh
# remove-archives.sh FOLDER PREFIX: removes the image archives whose names start with the prefix.
rm -f "$1/$2"*
