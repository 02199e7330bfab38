#!/bin/sh
# upgrade.sh PROGRAMS FOLDER ADDRESS SERVER AGENT: gives two containers the Kubernetes programs in PROGRAMS.
# It measures the API's outage by itself, with the token and the authority in FOLDER, and writes it to FOLDER/outage.
set -eu
programs=$1 folder=$2 address=$3 server=$4 agent=$5

ask() {
    began=$(date +%s.%N)
    status=$(curl --silent --noproxy '*' --max-time 1 --output /dev/null --write-out '%{http_code}' \
        --cacert "$folder/ca.crt" --resolve "localhost:6443:$address" --header "Authorization: Bearer $(cat "$folder/reader.token")" \
        https://localhost:6443/api/v1/namespaces/default) || true
    echo "$began $(date +%s.%N) $status" >>"$folder/requests"
}

# replace NODE PROGRAM...
replace() {
    node=$1
    shift
    for program; do
        docker cp "$programs/$program" "$node:/usr/local/bin/$program.new"
        docker exec "$node" sh -c 'chmod +x "$0.new" && mv "$0.new" "$0"' "/usr/local/bin/$program"
    done
}

# As a load balancer does, this keeps clients from the server until it is ready. A server that is starting holds their
# requests and then answers them all at once, and a busy host would decide whose answer comes first.
refuse_others() {
    docker exec "$server" iptables "$1" INPUT ! --in-interface lo --protocol tcp --dport 6443 --jump REJECT --reject-with tcp-reset
}

replace "$server" kube-apiserver kube-controller-manager kube-scheduler kubelet kube-proxy
replace "$agent" kubelet kube-proxy

touch "$folder/measuring"
{
    while [ -e "$folder/measuring" ]; do
        ask &
        sleep 0.1
    done
    wait
} &
trap 'rm -f "$folder/measuring"' EXIT
sleep 1
docker exec "$server" systemctl stop kube-apiserver
refuse_others --insert
sleep 2
docker exec "$server" systemctl start kube-apiserver
until docker exec "$server" kubectl get --raw /readyz >/dev/null 2>&1; do sleep 1; done
refuse_others --delete
sleep 1
rm "$folder/measuring"
wait
# An outage lasts from the start of a request that failed until the next answer.
sort -n "$folder/requests" | awk '
    $3 != 200 && !from { from = $1 }
    $3 == 200 && from { total += $2 - from; from = 0 }
    END { print total }' >"$folder/outage"

docker exec "$server" systemctl restart kube-controller-manager kube-scheduler kubelet kube-proxy
docker exec "$agent" systemctl restart kubelet kube-proxy
echo "both nodes have the new programs"
