# shellcheck shell=sh
# Takes the addresses of canary pods, and prints those that do not answer.
for address; do
    { printf 'GET / HTTP/1.0\r\n\r\n' | timeout 3 nc "$address" 8080 | grep -q canary || echo "$address"; } &
done 2>/dev/null
wait
