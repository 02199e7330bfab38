# shellcheck shell=bash disable=SC2016,SC2154
# Collecting figures, and printing their medians.

# note TITLE NUMBER
note() { printf '%s\t%s\n' "$1" "$2" >>"$scratch/figures"; }

# measure TITLE COMMAND...
measure() {
    local title=$1 seconds user system kibibytes
    shift
    /usr/bin/time --quiet --format='%e %U %S %M' --output="$scratch/time" "$@" >"$scratch/output" 2>&1 </dev/null ||
        { tail -n 40 "$scratch/output" >&2 && exit 1; }
    read -r seconds user system kibibytes <"$scratch/time"
    note "$title: seconds" "$seconds"
    [ "$1" != "$hopcheck" ] || note "$title: its own CPU seconds" "$(awk "BEGIN { print $user + $system }")"
    [ "$1" != "$hopcheck" ] || note "$title: its own MB" $((kibibytes / 1024))
}

# measure_run TITLE ARGUMENT...: `hopcheck run`, and each of its phases.
measure_run() {
    local title=$1
    shift
    rm -rf "$scratch/run"
    measure "$title" "$hopcheck" run --out "$scratch/run" "$@"
    from_run '.cells[].phases[] | "\($title):   \(.name | sub(" from [0-9a-f]{12}$"; ""))\t\(.seconds)"' "$title"
}

# from_run FILTER TITLE: notes the lines that jq makes of the last run.
from_run() { jq --raw-output --arg title "$2" "$1" "$scratch/run/run.json" >>"$scratch/figures"; }

summarise() {
    local title
    cut -f1 "$scratch/figures" | awk '!seen[$0]++' | while read -r title; do
        title=$title awk -F'\t' '$1 == ENVIRON["title"] { print $2 }' "$scratch/figures" | sort -g | title=$title awk '{ v[NR] = $1 }
            END { printf "%8.2f  (%.2f to %.2f, of %d)  %s\n", (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2, v[1], v[NR], NR, ENVIRON["title"] }'
    done
}
