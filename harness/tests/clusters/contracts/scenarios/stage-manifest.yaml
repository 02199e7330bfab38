# Has systemd write the charts' manifest, changed by the sed script `edit`, when k3s next starts.
- exec: |
    set -e
    kubectl get configmap charts --output 'jsonpath={.data.all}' | sed '$(vars.edit)' >/root/charts.yaml
    mkdir -p /etc/systemd/system/k3s.service.d
    printf '[Service]\nExecStartPre=/bin/cp /root/charts.yaml $(vars.manifest)\n' >/etc/systemd/system/k3s.service.d/charts.conf
    systemctl daemon-reload
