# shellcheck shell=sh
# kustomize.sh STAGE FOLDER: prints "# built" and then the objects of the folder, and removes the stage that holds it.
trap 'rm -rf "$1"' EXIT
kubectl kustomize "$2" >"$1/.built"
echo '# built'
cat "$1/.built"
