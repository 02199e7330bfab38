# shellcheck shell=bash disable=SC2016,SC2154
# The benchmarks that need no cluster.

# Every event is a denial, with the two records that the kernel logs beside one.
bench_avc() {
    local log=$scratch/audit.log
    [ -e "$log" ] || awk 'BEGIN {
        for (n = 0; size < 1e9; n++) {
            stamp = sprintf("msg=audit(%d.%03d:%d):", 1700000000 + n / 1000, n % 1000, n)
            event = sprintf("type=AVC %s avc:  denied  { %s } for  pid=%d comm=\"app%d\" name=\"file%d\" dev=\"vda1\" ino=%d " \
                "scontext=system_u:system_r:container_t:s0:c%d,c%d tcontext=system_u:object_r:type%d_t:s0 tclass=file permissive=0\n" \
                "type=SYSCALL %s arch=c000003e syscall=257 success=no exit=-13 a0=ffffff9c a1=7ffd1c2e a2=241 a3=1b6 items=0 " \
                "ppid=900 pid=%d auid=4294967295 uid=0 gid=0 euid=0 suid=0 fsuid=0 egid=0 sgid=0 fsgid=0 tty=(none) ses=4294967295 " \
                "comm=\"app\" exe=\"/bin/app\" subj=system_u:system_r:container_t:s0:c1,c2 key=(null)\n" \
                "type=PROCTITLE %s proctitle=617070002D2D7365727665\n",
                stamp, n % 3 ? "read" : "write", n % 30000, n % 7, n % 5000, n, n % 500, 500 + n % 500, n % 40, stamp, n % 30000, stamp)
            printf "%s", event
            size += length(event)
        }
    }' >"$log"
    "$hopcheck" avc "$log" | sed -n 1p
    for _ in $(seq "$runs"); do
        measure "hopcheck avc, 1 GB" "$hopcheck" avc "$log"
        measure "ausearch, 1 GB" sh -c 'exec ausearch --input "$0" --message avc --raw >/dev/null' "$log"
    done
}

bench_list() {
    local axis
    axis=$(seq --separator=, 10)
    sed "s/^vars:/matrix: {a: [$axis], b: [$axis], c: [$axis], d: [$axis]}\n&/; s|fixtures/|$PWD/scenarios/&|" \
        scenarios/quickstart.yaml >"$scratch/matrix.yaml"
    {
        printf '%s\n' 'hopcheck: 1' 'name: largest' 'cluster: {version: 1.33.4}' \
            "matrix: {a: [$axis], b: [$axis], c: [$axis], d: [$axis], e: [$axis]}" steps:
        for _ in $(seq 10); do
            printf '%s\n' '- exec: echo $(matrix.a) $(matrix.b)' '- expect: {pods: {selector: app=web, count: $(matrix.c)}}'
        done
    } >"$scratch/largest.yaml"
    for _ in $(seq "$runs"); do
        measure "hopcheck list, 10,000 cells" "$hopcheck" list "$scratch/matrix.yaml"
        measure "hopcheck list, 100,000 cells of 20 steps" "$hopcheck" list "$scratch/largest.yaml"
    done
}

# Containers cannot enforce SELinux, so each cell is skipped, and what is left is the cost of the run itself.
bench_growth() {
    local cells
    for _ in $(seq "$runs"); do
        for cells in 1000 10000; do
            printf '%s\n' 'hopcheck: 1' 'name: growth' 'cluster: {version: 1.33.4, selinux: enforcing}' 'steps: [exec: date]' \
                "matrix: {a: [$(seq --separator=, 100)], b: [$(seq --separator=, $((cells / 100)))]}" >"$scratch/growth.yaml"
            rm -rf "$scratch/run"
            measure "a run of $cells cells" sh -c '"$0" run "$1" --out "$2"; [ $? = 4 ]' "$hopcheck" "$scratch/growth.yaml" "$scratch/run"
        done
    done
    rm -rf "$scratch/run"
}

bench_trend() {
    python3 ci/benchmarks/nights.py "$scratch/nights" 30 200
    for _ in $(seq "$runs"); do
        measure "hopcheck trend, 30 runs of 200 cells" "$hopcheck" trend "$scratch/nights" --out "$scratch/trend"
    done
}
