# shellcheck shell=sh
# ask-etcd.sh SECONDS: asks this node's etcd member by gRPC, since the etcd of k3s and RKE2 may serve no JSON and they
# bring no etcdctl. It prints `absent`, or `silent` and the reason, or `answered` and then a line of base64 each for
# the status and the members. The second is empty if the member does not tell.
seconds=$1
command -v curl >/dev/null
set --
[ ! -d /var/lib/etcd/member ] || { address=http://127.0.0.1:2379 && set -- --http2-prior-knowledge; }
for server in /var/lib/rancher/k3s/server /var/lib/rancher/rke2/server; do
    [ -d "$server/db/etcd/member" ] || continue
    address=https://127.0.0.1:2379
    tls=$server/tls/etcd
    set -- --http2 --cacert "$tls/server-ca.crt" --cert "$tls/client.crt" --key "$tls/client.key"
done
[ $# -gt 0 ] || { echo absent && exit; }

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
call() {
    method=$1
    shift
    # Five zeros are a gRPC message with no fields.
    head -c 5 /dev/zero | curl --disable --silent --show-error --noproxy '*' --max-time "$seconds" "$@" \
        --header 'content-type: application/grpc' --header 'te: trailers' --data-binary @- \
        --dump-header "$folder/headers" "$address/etcdserverpb.$method" 2>"$folder/error"
}
if ! call Maintenance/Status "$@" >"$folder/status" || [ ! -s "$folder/status" ]; then
    echo silent
    cat "$folder/error"
    grep -is '^grpc-message:' "$folder/headers" || true
elif ! call Cluster/MemberList "$@" >"$folder/members"; then
    echo silent
    cat "$folder/error"
else
    printf 'answered\n%s\n%s\n' "$(base64 -w 0 "$folder/status")" "$(base64 -w 0 "$folder/members")"
fi
