# shellcheck shell=bash
# Containers for the bare scripts: the node image and its guards for the host, with no systemd.

name=hopcheck-bench-$$ prefix=10.212.$(($$ % 250))
image=$(docker images hopcheck-node --format '{{.Repository}}:{{.Tag}}' | head -n 1)
work=$(mktemp --directory)

clean_up() {
    docker ps --all --quiet --filter "label=$name" | xargs --no-run-if-empty --max-args=1 --max-procs=2 docker rm --force --volumes
    docker volume ls --quiet --filter "label=$name" | xargs --no-run-if-empty docker volume rm
    docker network rm "$name"
    rm -rf "$work"
}
trap clean_up EXIT
docker network create --internal --subnet "$prefix.0/24" "$name"

# start_node NAME NUMBER SCRIPT DOCKER_ARGUMENT...
start_node() {
    local node=$1 address=$prefix.1$2 script=$3
    shift 3
    docker run --detach --name "$name-$node" --label "$name" --hostname "$node" --network "$name" --ip "$address" \
        --cap-add ALL --cap-drop SYS_RESOURCE --security-opt={seccomp,apparmor,systempaths}=unconfined --cgroupns private \
        --device /dev/kmsg --device-cgroup-rule 'a *:* rwm' --tmpfs /run:exec --env AWS_EC2_METADATA_DISABLED=true \
        --volume "$PWD/harness/node:/helpers:ro" --volume "$PWD/scenarios/fixtures:/fixtures:ro" --volume "$work:/work" "$@" \
        "$image" sh -c "$(sed '$d' harness/src/provider/docker/boot.sh)
            if [ -e /sys/fs/cgroup/cgroup.procs ]; then
                mkdir /sys/fs/cgroup/init && echo 1 >/sys/fs/cgroup/init/cgroup.procs
                sed 's/[a-z]*/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
            fi
            $script" boot "$address" "$prefix.1" "$prefix.0/24" isolated ''
}

on() {
    local node=$1
    shift
    docker exec --interactive "$name-$node" "$@"
}
