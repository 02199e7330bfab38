#!/bin/sh
# credential.sh FILE: an exec plugin that gives the token in FILE, and notes each of its runs beside that.
echo run >>"$1.runs"
printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}' "$(cat "$1")"
