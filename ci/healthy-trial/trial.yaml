hopcheck: 1
name: healthy-trial
about: >-
  One healthy cluster is broken in many ways, one at a time. `healthy` fails on each for the right reason, and passes
  after each repair. `ci/soak healthy` shuffles the paragraphs that use way.yaml, so none may depend on another.
cluster: {version: 1.33.4, agents: 1}
vars:
  node: server-1
  # What an object shows is seen at the first look. What only hopcheck's own pods show needs time for them to start.
  within: 0s
  image: hopcheck.local/busybox:1
  run: kubectl run broken --image hopcheck.local/busybox:1
  await: kubectl wait --timeout 90s
  repair: kubectl delete pod broken --force --grace-period 0
  hold: '{"metadata": {"finalizers": ["example.test/never"]}}'
  release: '{"metadata": {"finalizers": null}}'
  hook: kubectl patch validatingwebhookconfiguration hopcheck-webhook-guard --type json -p
steps:
  - apply:
      - ../../scenarios/fixtures/web.yaml
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: guarded, labels: {guarded: 'yes'}}}
  - webhook: {name: guard, resources: configmaps, selector: guarded, timeout: 2s, nodes: server-1}
  - name: healthy
    expect: [healthy, webhook: {name: guard, calls: 0}]

  - use: way.yaml
    with:
      way: stopped-unit
      node: agent-1
      break: systemctl stop kube-proxy
      seen: kube-proxy on agent-1 was inactive
      repair: systemctl start kube-proxy

  - use: way.yaml
    with:
      way: api-in-a-crash-loop
      break: |
        mkdir /etc/systemd/system/kube-apiserver.service.d
        printf '[Service]\nExecStart=\nExecStart=/usr/local/bin/kube-apiserver --no-such-flag\n' \
          >/etc/systemd/system/kube-apiserver.service.d/bad.conf
        systemctl daemon-reload
        systemctl restart --no-block kube-apiserver
        until [ "$(systemctl show --value -p NRestarts kube-apiserver)" -ge 3 ]; do sleep 0.5; done
      seen: kube-apiserver on server-1 was in a crash loop
      repair: |
        rm -r /etc/systemd/system/kube-apiserver.service.d
        systemctl daemon-reload
        systemctl restart kube-apiserver

  - use: way.yaml
    with:
      way: cordoned-node
      break: kubectl cordon agent-1
      seen: agent-1 is cordoned
      repair: kubectl uncordon agent-1

  - use: way.yaml
    with:
      way: node-without-network-config
      node: agent-1
      break: mv /etc/cni/net.d/10-hopcheck.conflist /root; systemctl restart kubelet
      within: 5s
      seen: agent-1 is not Ready
      # containerd reads its folder again only when a file in it is written.
      repair: cp /root/10-hopcheck.conflist /etc/cni/net.d; systemctl restart kubelet

  - use: way.yaml
    with:
      way: frozen-kubelet
      node: agent-1
      break: systemctl kill --kill-who main --signal STOP kubelet
      within: 6s
      seen: the new pod on agent-1 has not started
      repair: systemctl kill --kill-who main --signal CONT kubelet

  - use: way.yaml
    with:
      way: frozen-scheduler
      break: systemctl kill --signal STOP kube-scheduler
      within: 5s
      seen: the new pod on server-1 has not started
      repair: systemctl kill --signal CONT kube-scheduler

  - use: way.yaml
    with:
      way: frozen-controllers
      break: systemctl kill --signal STOP kube-controller-manager
      within: 8s
      seen: no controller has made the pod of a new ReplicaSet
      repair: systemctl kill --signal CONT kube-controller-manager

  - use: way.yaml
    with:
      way: frozen-proxy
      node: agent-1
      break: systemctl kill --signal STOP kube-proxy
      within: 10s
      seen: a new Service does not answer a pod on agent-1
      repair: systemctl kill --signal CONT kube-proxy

  - use: way.yaml
    with:
      way: pod-network-cut
      break: iptables -w -I INPUT -p udp --dport 8472 -j DROP
      within: 10s
      seen: cannot be reached from the one on
      repair: iptables -w -D INPUT -p udp --dport 8472 -j DROP

  - use: way.yaml
    with:
      way: every-node-tainted
      break: kubectl taint nodes --all node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule
      within: 8s
      seen: no node takes an ordinary pod.*taint
      repair: kubectl taint nodes --all node.cloudprovider.kubernetes.io/uninitialized-

  - use: way.yaml
    with:
      way: no-pod-admitted
      break: kubectl -n kube-system create quota broken --hard pods=0
      within: 2s
      seen: the new pod on agent-1 was refused.*quota
      repair: kubectl -n kube-system delete quota broken

  - use: way.yaml
    with:
      way: no-service-admitted
      break: kubectl -n kube-system create quota broken --hard services=0
      within: 8s
      seen: a new Service was refused.*quota
      repair: kubectl -n kube-system delete quota broken

  - use: way.yaml
    with:
      way: dns-at-zero
      break: kubectl -n kube-system scale deployment coredns --replicas 0
      within: 10s
      seen: cluster DNS gives no address to a pod on server-1
      repair: kubectl -n kube-system scale deployment coredns --replicas 1

  - use: way.yaml
    with:
      way: dns-blocked-on-one-node
      node: agent-1
      break: iptables -w -t raw -I PREROUTING -p udp -d 10.43.0.10 -j DROP
      within: 10s
      seen: cluster DNS gives no address to a pod on agent-1
      repair: iptables -w -t raw -D PREROUTING -p udp -d 10.43.0.10 -j DROP

  - use: way.yaml
    with:
      way: dns-for-another-domain
      break: |
        kubectl -n kube-system get configmap coredns -o yaml |
          sed 's/kubernetes cluster.local/kubernetes other.local/; s/forward .*/template ANY ANY cluster.local {\n        rcode NXDOMAIN\n        }/' |
          kubectl replace -f -
        kubectl -n kube-system delete pod -l k8s-app=kube-dns
      within: 10s
      seen: cluster DNS denies that a Service exists
      repair: |
        kubectl -n kube-system get configmap coredns -o yaml |
          sed 's/other.local/cluster.local/; /rcode/,+1d; s,template ANY.*,forward . /etc/resolv.conf,' | kubectl replace -f -
        kubectl -n kube-system delete pod -l k8s-app=kube-dns

  - use: way.yaml
    with:
      way: apiservice-without-backend
      break: |
        echo '{"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.example.test"},
          "spec": {"group": "example.test", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100,
          "insecureSkipTLSVerify": true, "service": {"namespace": "default", "name": "gone"}}}' | kubectl create -f -
        $(vars.await) --for condition=Available=False apiservice/v1.example.test
      seen: 'the APIService v1.example.test is not available: service/gone'
      repair: kubectl delete apiservice v1.example.test

  - use: way.yaml
    with:
      way: webhook-without-pods
      break: |
        kubectl -n kube-system scale deployment hopcheck-webhook-guard --replicas 0
        kubectl -n kube-system delete pod -l hopcheck.local/webhook=guard
      within: 1s
      seen: the webhook guard.hopcheck.local fails closed and does not answer.*no endpoints
      repair: kubectl -n kube-system scale deployment hopcheck-webhook-guard --replicas 1

  - use: way.yaml
    with:
      way: webhook-without-service
      break: |
        $(vars.hook) '[{"op": "replace", "path": "/webhooks/0/clientConfig/service/name", "value": "gone"}]'
      seen: there is no Service kube-system/gone
      repair: |
        $(vars.hook) '[{"op": "replace", "path": "/webhooks/0/clientConfig/service/name", "value": "hopcheck-webhook-guard"}]'

  - use: way.yaml
    with:
      way: webhook-not-trusted
      break: |
        $(vars.hook) '[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]'
      within: 1s
      seen: the webhook guard.hopcheck.local fails closed and does not answer.*unknown authority
      repair: |
        $(vars.hook) '[{"op": "copy", "from": "/webhooks/1/clientConfig/caBundle", "path": "/webhooks/0/clientConfig/caBundle"}]'

  - use: way.yaml
    with:
      way: webhook-hangs
      break: |
        $(vars.hook) '[{"op": "replace", "path": "/webhooks/0/clientConfig/service/path", "value": "/hang"}]'
      within: 1s
      seen: the webhook guard.hopcheck.local fails closed and does not answer.*(deadline|[Tt]imeout)
      repair: |
        $(vars.hook) '[{"op": "replace", "path": "/webhooks/0/clientConfig/service/path", "value": "/allow"}]'

  - use: way.yaml
    with:
      way: pod-without-image
      break: |
        kubectl run broken --image hopcheck.local/absent:2 --image-pull-policy Never
        $(vars.await) pod/broken --for jsonpath='{.status.containerStatuses[0].state.waiting.reason}'=ErrImageNeverPull
      seen: the Pod default/broken is stuck.*ErrImageNeverPull

  - use: way.yaml
    with:
      way: pod-without-node
      break: |
        $(vars.run) --overrides '{"spec": {"nodeSelector": {"pool": "none"}}}'
        $(vars.await) pod/broken --for condition=PodScheduled=False
      seen: 'the Pod default/broken is stuck: no node takes it'

  - use: way.yaml
    with:
      way: pod-without-volume
      break: |
        $(vars.run) --overrides '{"spec": {"volumes": [{"name": "a", "configMap": {"name": "gone"}}], "containers":
          [{"name": "a", "image": "$(vars.image)", "volumeMounts": [{"name": "a", "mountPath": "/a"}]}]}}'
      within: 5s
      seen: the Pod default/broken is Pending and not ready

  - use: way.yaml
    with:
      way: pod-never-ready
      break: |
        $(vars.run) --overrides '{"spec": {"readinessGates": [{"conditionType": "example.test/never"}]}}' -- sleep 999
        $(vars.await) pod/broken --for jsonpath='{.status.phase}'=Running
      seen: the Pod default/broken is Running and not ready

  - use: way.yaml
    with:
      way: crash-loop
      break: |
        $(vars.run) -- false
        $(vars.await) pod/broken --for jsonpath='{.status.containerStatuses[0].state.waiting.reason}'=CrashLoopBackOff
      seen: the Pod default/broken is in a crash loop

  - use: way.yaml
    with:
      way: slow-crash-loop
      break: |
        $(vars.run) -- sh -c 'sleep 16; exit 1'
        $(vars.await) pod/broken --for jsonpath='{.status.containerStatuses[0].restartCount}'=2
      within: 5s
      seen: 'the Pod default/broken is in a crash loop: its container broken ends within 1[67]s'

  - use: way.yaml
    with:
      way: claim-without-volume
      break: |
        echo '{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "broken"},
          "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}}' | kubectl create -f -
        $(vars.run) --overrides '{"spec": {"volumes": [{"name": "a", "persistentVolumeClaim": {"claimName": "broken"}}]}}'
      seen: the Pod default/broken needs the claim default/broken, which is Pending
      repair: kubectl delete pod/broken pvc/broken

  - use: way.yaml
    with:
      way: namespace-held
      break: |
        kubectl create namespace broken
        kubectl -n broken create configmap holder
        kubectl -n broken patch configmap holder -p '$(vars.hold)'
        kubectl delete namespace broken --wait=false
        $(vars.await) namespace/broken --for condition=NamespaceFinalizersRemaining
      seen: the Namespace broken is still being deleted.*example.test/never
      repair: kubectl -n broken patch configmap holder -p '$(vars.release)'

  - use: way.yaml
    with:
      way: pod-held
      break: |
        $(vars.run) --restart Never --overrides '$(vars.hold)' -- true
        $(vars.await) pod/broken --for jsonpath='{.status.phase}'=Succeeded
        kubectl delete pod broken --wait=false
      seen: the Pod default/broken is still being deleted.*example.test/never
      repair: kubectl patch pod broken -p '$(vars.release)'

  - use: way.yaml
    with:
      way: service-held
      break: |
        kubectl create service clusterip broken --tcp 80
        kubectl patch service broken -p '$(vars.hold)'
        kubectl delete service broken --wait=false
      seen: the Service default/broken is still being deleted
      repair: kubectl patch service broken -p '$(vars.release)'

  - use: way.yaml
    with:
      way: failed-job
      break: |
        kubectl create job broken --image $(vars.image) --dry-run=client -o json -- false |
          kubectl patch --local -f - -p '{"spec": {"backoffLimit": 0}}' -o json | kubectl create -f -
        $(vars.await) job/broken --for condition=Failed
      seen: the Job default/broken has failed
      repair: kubectl delete job broken

  - use: way.yaml
    with:
      way: job-without-pods
      break: |
        kubectl create job broken --image $(vars.image) --dry-run=client -o json -- true |
          kubectl patch --local -f - -p '{"spec": {"template": {"spec": {"serviceAccountName": "gone"}}}}' -o json |
          kubectl create -f -
      seen: the Job default/broken has not completed
      repair: kubectl delete job broken

  - use: way.yaml
    with:
      way: rollout-stuck
      break: kubectl set serviceaccount deployment web gone
      within: 1s
      seen: the Deployment default/web is not available
      repair: kubectl rollout undo deployment web

  - use: way.yaml
    with:
      way: daemon-set-without-pods
      break: |
        echo '{"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "broken"}, "spec": {
          "selector": {"matchLabels": {"a": "b"}}, "template": {"metadata": {"labels": {"a": "b"}}, "spec":
          {"serviceAccountName": "gone", "containers": [{"name": "a", "image": "$(vars.image)"}]}}}}' | kubectl create -f -
      within: 1s
      seen: the DaemonSet default/broken is not available
      repair: kubectl delete daemonset broken

  - use: way.yaml
    with:
      way: failed-release
      break: |
        kubectl create secret generic sh.helm.release.v1.app.v1 --type helm.sh/release.v1
        kubectl label secret sh.helm.release.v1.app.v1 owner=helm name=app version=1 status=failed
      seen: the release default/app.* has failed
      repair: kubectl delete secret sh.helm.release.v1.app.v1

  - use: way.yaml
    with:
      way: pending-release
      break: |
        kubectl create secret generic sh.helm.release.v1.app.v1 --type helm.sh/release.v1
        kubectl label secret sh.helm.release.v1.app.v1 owner=helm name=app version=1 status=pending-upgrade
      seen: the release default/app.* is pending
      repair: kubectl delete secret sh.helm.release.v1.app.v1
