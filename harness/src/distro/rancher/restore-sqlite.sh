# shellcheck shell=sh
# restore-sqlite.sh FOLDER FILE: replaces the database in the folder, and its journals, with the file.
rm -f "$1"/state.db*
cp "$2" "$1/state.db"
