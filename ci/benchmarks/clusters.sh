# shellcheck shell=bash disable=SC2016,SC2154
# The benchmarks on real clusters.

pull_for_the_script() {
    "$hopcheck" pull scenarios/quickstart.yaml --into "$scratch/programs" >/dev/null 2>&1
    chmod -R +x "$scratch/programs"
}

has_artifacts() { [ -n "${HOPCHECK_ARTIFACTS:-}" ] || { echo "left out: HOPCHECK_ARTIFACTS names no artifact folder" && false; }; }

bench_quickstart() {
    pull_for_the_script
    for round in $(seq 0 "$runs"); do
        measure "bare script" ci/benchmarks/bare-kubernetes "$scratch/programs" v1.32.3 v1.33.4
        sed -n 's/^phase /bare script:   /p' "$scratch/output" >>"$scratch/figures"
        measure_run hopcheck scenarios/quickstart.yaml
        # The first round fills the page cache.
        [ "$round" != 0 ] || : >"$scratch/figures"
    done
}

bench_matrix() {
    pull_for_the_script
    sed "s/^vars:/matrix: {cell: [$(seq --separator=, 12)]}\n&/; s|fixtures/|$PWD/scenarios/&|" \
        scenarios/quickstart.yaml >"$scratch/twelve.yaml"
    for _ in $(seq "$runs"); do
        measure "twelve runs of the script" sh -ec 'for _ in $(seq 12); do "$@"; done' twelve \
            ci/benchmarks/bare-kubernetes "$scratch/programs" v1.32.3 v1.33.4
        measure_run "twelve cells" "$scratch/twelve.yaml" ${JOBS:+--jobs "$JOBS"}
    done
}

# The quickstart from an empty cache, on an engine that has nothing of hopcheck's. BEFORE names an earlier release.
bench_first_run() {
    local programs=(${BEFORE:+"$BEFORE"} "$hopcheck") hopcheck
    for _ in $(seq "$runs"); do
        for hopcheck in "${programs[@]}"; do
            rm -rf "$scratch/cache"
            "${programs[-1]}" cache prune --all --cache "$scratch/cache" >/dev/null
            measure_run "$hopcheck" scenarios/quickstart.yaml --cache "$scratch/cache"
        done
    done
    rm -rf "$scratch/cache"
}

# One run of the quickstart is judged again: by its own checks, and with one of them made false.
bench_judge() {
    rm -rf "$scratch/judged"
    "$hopcheck" run scenarios/quickstart.yaml --out "$scratch/judged" >"$scratch/output" 2>&1
    sed 's/reached 2 pods/reached 3 pods/' scenarios/quickstart.yaml >"$scratch/edited.yaml"
    for _ in $(seq "$runs"); do
        measure "hopcheck judge" "$hopcheck" judge "$scratch/judged"
        measure "hopcheck judge, edited" sh -c '"$0" judge "$1" "$2"; [ $? = 1 ]' "$hopcheck" "$scratch/judged" "$scratch/edited.yaml"
    done
}

bench_k3s() {
    local from=${K3S_FROM:-v1.20.8+k3s1} to=${K3S_TO:-v1.21.2+k3s1} disabled=traefik,servicelb,metrics-server,local-storage
    has_artifacts || return 0
    for _ in $(seq "$runs"); do
        measure "script, replacing containers" ci/benchmarks/bare-k3s "$(realpath "$HOPCHECK_ARTIFACTS")/k3s" "$from" "$to" "$disabled"
        measure_run hopcheck ci/benchmarks/k3s.yaml --offline --set "from=$from" --set "target=$to" --set "disable=[$disabled]"
    done
}

bench_hook() {
    local bug=scenarios/bugs/fleet-hook-cis cluster
    for _ in $(seq "$runs"); do
        measure_run hopcheck $bug/offline.yaml --only cis=true --only chart=unfixed
        from_run '.cells[0] | "hopcheck, from the upgrade to the verdict\t\(.seconds - ([.phases[] | select(.ok).seconds] | add))"' ''
        rm -rf "$scratch/run"
        "$hopcheck" up $bug/offline.yaml --only cis=true --only chart=unfixed --to install --out "$scratch/run" >/dev/null 2>&1
        cluster=$(jq --raw-output '.cells[0].kept' "$scratch/run/run.json")
        tar --create --directory=$bug charts | "$hopcheck" shell "$cluster" -- tar --extract --directory=/root
        measure "Helm alone" sh -c '"$0" shell "$1" -- helm upgrade app /root/charts/unfixed --wait 2>&1 | grep "timed out"' "$hopcheck" "$cluster"
        "$hopcheck" down "$cluster" >/dev/null
    done
}

# from_checkpoint ARGUMENT...: the cluster that builds the checkpoint gives the time of a cold start.
from_checkpoint() {
    local name
    measure_run "with a checkpoint" ci/benchmarks/checkpoints.yaml --jobs 1 "$@"
    name=$(jq --exit-status --raw-output 'select(all(.cells[]; .restored_from)).cells[0].restored_from' "$scratch/run/run.json")
    from_run '.cells[0].phases | "ready from cold\t\(map(select(.name | test("^checkpoint: (?!save)")).seconds) | add)"' ''
    from_run '.cells[].phases | "ready from the checkpoint\t\(map(select(.name | test("^(fetch|restore|resume)")).seconds) | add)"' ''
    "$hopcheck" cache prune "$name" >/dev/null
}

bench_checkpoints() {
    local cluster='{version: 1.33.4, agents: 1}'
    for _ in $(seq "$runs"); do
        measure_run without ci/benchmarks/checkpoints.yaml --jobs 1 --set "cluster=$cluster" --checkpoints none
        from_checkpoint --set "cluster=$cluster"
    done
}

bench_rke2_checkpoints() {
    local cluster="{distro: rke2, version: ${RKE2_VERSION:-v1.21.5+rke2r2}, config: {disable-cloud-controller: true}}"
    has_artifacts || return 0
    for _ in $(seq "$runs"); do
        from_checkpoint --offline --set "cluster=$cluster" --set 'cell=[a]'
    done
}

bench_vm_checkpoints() {
    for _ in $(seq "$runs"); do
        from_checkpoint --set 'cluster={version: 1.33.4, provider: vagrant}' --set 'cell=[a]'
    done
}

bench_recorder() {
    for _ in $(seq "$runs"); do
        measure_run hopcheck ci/benchmarks/load.yaml
    done
    rm -rf "$scratch/run"
}

# `watch` follows a cluster while PODS pods and twenty events for each are made. Then it starts on that full cluster.
bench_watch() {
    local pods=${PODS:-5000} cluster
    local watch=("$hopcheck" watch --kubeconfig "$scratch/kubeconfig" --allow-no-hop --out "$scratch/run")
    for _ in $(seq "$runs"); do
        rm -rf "$scratch/run"
        "$hopcheck" up ci/benchmarks/load.yaml --to ready --out "$scratch/run" >"$scratch/output" 2>&1
        cluster=$(jq --raw-output '.cells[0].kept' "$scratch/run/run.json")
        # shellcheck disable=SC2064 # The id is meant to be taken now.
        trap "'$hopcheck' down $cluster >/dev/null" EXIT
        (umask 077 && "$hopcheck" kubeconfig "$cluster" >"$scratch/kubeconfig")
        sed "s/PODS/$pods/; s/EVENTS/$((20 * pods))/" ci/benchmarks/watch.yaml >"$scratch/checks.yaml"
        rm -rf "$scratch/run"
        measure "while they are made" "${watch[@]}" --checks "$scratch/checks.yaml" -- \
            "$hopcheck" shell "$cluster" -- python3 /root/load.py "$pods" $((20 * pods))
        sed --in-place /events:/d "$scratch/checks.yaml"
        rm -rf "$scratch/run"
        measure "once they exist" "${watch[@]}" --checks "$scratch/checks.yaml" -- true
        trap - EXIT
        "$hopcheck" down "$cluster" >/dev/null
    done
    rm -rf "$scratch/run"
}
