hopcheck: 1
name: load
about: >-
  Pods that are never scheduled, events and a pod's log lines, all as fast as the cluster takes them, for
  `ci/bench recorder`. The checks count each, so nothing may be lost.
vars: {pods: 5000, events: 100000, megabytes: 1000}

cluster: {version: 1.33.4}

steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: chatty}
      spec:
        restartPolicy: Never
        containers:
          - name: chatty
            image: hopcheck.local/busybox:1
            command:
              - sh
              - -c
              - |
                for n in $(seq 5000); do printf 'I1225 12:00:00.000000 1 worker.go:%04d] "Synced" key="default/web" %0132d\n' $n $n; done >/tmp/megabyte
                for n in $(seq $(vars.megabytes)); do cat /tmp/megabyte; echo "megabyte $n is out"; sleep 0.2; done
  - name: load
    within: 30m
    throughout:
      - pods: {selector: 'app=load', count: {min: 0}, restarts: 0}
    exec:
      run:
        - python3
        - -c
        - |
          import concurrent.futures, http.client, json, ssl, sys

          tls = ssl.create_default_context(cafile="/etc/kubernetes/pki/ca.crt")
          tls.load_cert_chain("/etc/kubernetes/pki/kubelet-client.crt", "/etc/kubernetes/pki/kubelet-client.key")
          WORKERS = 8

          def post(api: http.client.HTTPSConnection, kind: str, body: object) -> None:
              api.request("POST", f"/api/v1/namespaces/default/{kind}", json.dumps(body), {"Content-Type": "application/json"})
              reply = api.getresponse()
              assert reply.read() and reply.status == 201, reply.status

          def work(first: int) -> None:
              api, (pods, events) = http.client.HTTPSConnection("localhost", 6443, context=tls), map(int, sys.argv[1:])
              for n in range(first, pods, WORKERS):
                  container = {"name": "app", "image": "example.test/app:1", "command": ["serve"], "ports": [{"containerPort": 80}],
                               "env": [{"name": "N", "value": str(n)}], "resources": {"requests": {"cpu": "10m", "memory": "16Mi"}}}
                  post(api, "pods", {"metadata": {"name": f"load-{n}", "labels": {"app": "load"}}, "spec": {"schedulerName": "none", "containers": [container]}})
                  for m in range(events // pods):
                      about = {"kind": "Pod", "namespace": "default", "name": f"load-{n}", "uid": f"{n:036}"}
                      post(api, "events", {"metadata": {"name": f"load-{n}.{m}"}, "involvedObject": about, "reason": "Load", "type": "Normal", "count": 1,
                                           "message": f"Container image \"example.test/app:{m}\" already present on machine", "source": {"host": "server-1"}})

          list(concurrent.futures.ThreadPoolExecutor(WORKERS).map(work, range(WORKERS)))
        - $(vars.pods)
        - $(vars.events)
  - expect: [pods: {name: chatty, state: succeeded}]
    within: 30m
  - name: judge
    expect:
      - pods: {selector: 'app=load', count: $(vars.pods), state: pending}
      - events: {selector: 'app=load', reason: Load, count: $(vars.events)}
      - logs: {name: chatty, message: is out, count: $(vars.megabytes)}
      - logs: {name: chatty, absent: 'panic:'}
