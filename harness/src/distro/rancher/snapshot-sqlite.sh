# shellcheck shell=sh
# snapshot-sqlite.sh DATABASE FILE: backs the database up to the file. A plain copy could be torn by a write.
python3 -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).backup(sqlite3.connect(sys.argv[2]))' "$1" "$2"
