#!/bin/sh
# start-sshd.sh IMAGE NODE FOLDER: runs the sshd of IMAGE on a node, and lets FOLDER/key log in there as root.
set -eu
image=$1 node=$2 folder=$3

ssh-keygen -q -t ed25519 -N '' -f "$folder/key"
ssh-keygen -q -t ed25519 -N '' -f "$folder/host-key"
docker run --rm --network=none "$image" sh -c 'tar -ch /usr/sbin/sshd $(ldd /usr/sbin/sshd | grep -o "/\S*")' |
    docker exec --interactive "$node" tar -xC / --skip-old-files --keep-directory-symlink
docker exec --interactive "$node" sh -c 'umask 077; cat >/root/host-key' <"$folder/host-key"
docker exec --interactive "$node" sh -c 'mkdir -p /root/.ssh /run/sshd; cat >/root/.ssh/authorized_keys' <"$folder/key.pub"
docker exec "$node" useradd --system sshd
docker exec "$node" systemd-run /usr/sbin/sshd -D -f /dev/null -h /root/host-key
docker exec "$node" timeout 30 sh -c 'until grep -q ":0016 00000000:0000" /proc/net/tcp; do sleep 0.2; done'
