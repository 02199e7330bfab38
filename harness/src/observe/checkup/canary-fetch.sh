# shellcheck shell=sh
# canary-fetch.sh SECONDS SERVICE ADDRESS...: runs in a canary pod.
# Prints "reached ADDRESS" for each address at which a canary answers. Unless SERVICE is empty, it also asks cluster DNS
# for that NAME.NAMESPACE, and prints each line of the reply after "dns".
seconds=$1 service=$2
shift 2
for address; do
    { printf 'GET / HTTP/1.0\r\n\r\n' | timeout "$seconds" nc "$address" 8080 | grep -q canary && echo "reached $address"; } &
done 2>/dev/null
if [ -n "$service" ]; then
    # The kubelet puts the cluster's domain among those to search. busybox searches none for a name with a dot.
    domain=$(tr ' ' '\n' </etc/resolv.conf | grep -m 1 '^svc\.')
    # The API's own Service has the cluster's first family of addresses, as a new one does.
    case ${KUBERNETES_SERVICE_HOST:-} in *:*) type=aaaa ;; *) type=a ;; esac
    reply=$(timeout "$((seconds + 1))" nslookup -type="$type" -timeout="$seconds" "$service.$domain" 2>&1)
fi
wait
echo "${reply:-}" | sed 's/^/dns /'
