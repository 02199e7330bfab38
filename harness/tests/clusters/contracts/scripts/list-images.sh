# shellcheck shell=sh
# list-images.sh VERSION: prints `ARCHIVE IMAGE` for each image that the RKE2 release in /upstream packs.
set -eu
mkdir -p /tmp/source/build /tmp/bin
cp -r /upstream/scripts /tmp/source
cd /tmp/source

# The lists are made of what `docker image pull --quiet` prints, which is the image's name.
cat >/tmp/bin/docker <<'DOCKER'
#!/bin/sh
for last; do :; done
echo "$last"
DOCKER
chmod +x /tmp/bin/docker
for idle in /tmp/bin/git /tmp/bin/curl /tmp/bin/yq scripts/build-image-runtime; do ln -sf /bin/true $idle; done

export PATH="/tmp/bin:$PATH" GOOS=linux ARCH=amd64 GOARCH=amd64 DRONE_TAG="$1" GITHUB_ACTION_TAG="$1"
bash scripts/build-images >/tmp/log 2>&1 || {
    tail /tmp/log >&2
    exit 1
}
for list in build/images*.txt; do
    sed "s/^/rke2-$(basename "$list" .txt) /" "$list"
done
