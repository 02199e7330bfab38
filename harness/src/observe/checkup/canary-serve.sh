# shellcheck shell=sh
# Serves one page, as the main process of a canary pod.
echo canary >/tmp/index.html && exec httpd -f -p 8080 -h /tmp
