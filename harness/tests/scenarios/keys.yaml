hopcheck: 1
name: keys
about: The keys of checks that decide what is asked of the cluster. With each one changed, its check fails.

cluster: {version: 1.33.4}

steps:
  - apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: other}}
      - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
      - {apiVersion: v1, kind: Service, metadata: {name: dead}, spec: {selector: {app: nothing}, ports: [{port: 80}]}}
      - {apiVersion: v1, kind: Service, metadata: {name: web, namespace: other}, spec: {selector: {app: web}, ports: [{port: 80}]}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: {name: reader}
        rules: [{apiGroups: [''], resources: [services], resourceNames: [web], verbs: [get]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: reader}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
        subjects: [{kind: ServiceAccount, name: reader, namespace: default}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, labels: {app: web}}
        spec:
          containers:
            - name: web
              image: hopcheck.local/busybox:1
              readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1}
              command:
                - sh
                - -ec
                - |
                  mkdir -p /tmp/cgi-bin
                  printf '#!/bin/sh\nprintf "HTTP/1.0 500 Broken\\r\\n\\r\\n"\n' >/tmp/cgi-bin/broken
                  chmod +x /tmp/cgi-bin/broken
                  exec httpd -f -h /tmp
  - webhook: {name: guard, resources: configmaps, selector: guarded}
  - exec: {run: 'echo one >/etc/marker; curl -s -m 2 "$(kubectl get service web -o jsonpath={.spec.clusterIP})"', retry: true}

  # A write is lost, new connections to the API are dropped for 4 s, and then the API stalls for a second.
  - name: trouble
    exec: |
      set -e
      echo two >/etc/marker
      echo '{apiVersion: v1, kind: ConfigMap, metadata: {name: guarded, labels: {guarded: "yes"}}}' | kubectl create -f -
      sleep 2
      kubectl -n kube-system get configmaps --sort-by=.metadata.creationTimestamp -o name |
        grep hopcheck-write | tail -n 1 | xargs kubectl -n kube-system delete
      rule='INPUT -p tcp -d 127.0.0.1 --dport 6443 --syn -j DROP'
      iptables -w -I $rule; sleep 4; iptables -w -D $rule; sleep 4
      pkill -STOP kube-apiserver; sleep 1; pkill -CONT kube-apiserver; sleep 2
  - {name: calm, exec: sleep 2}

  - name: holds
    expect:
      - api: &reused {connections: reused, max-outage: 0s, timeout: 2500ms, since: trouble}
      - service: &web {name: web, max-outage: 500ms, since: calm}
      - service: {<<: *web, path: /cgi-bin/broken, tcp: true}
      - dns: &dns {max-outage: 500ms, since: calm}
      - writes: {since: calm}
      - can: &can {service-account: default/reader, verb: get, resource: services, name: web}
      - object: &coredns {kind: Deployment, api-version: apps/v1, namespace: kube-system}
      - file: {path: /etc/marker, unchanged: mode, before: trouble}
      - file: {path: /etc/marker, unchanged: content, before: calm}
      - process: kubelet
      - webhook: {name: guard, calls: 1, operation: create, resource: configmaps}
  - {expect: {api: {<<: *reused, connections: new}}, fails: no answer within 2.5s}
  - {expect: {api: {<<: *reused, timeout: 300ms}}, fails: no answer within 0.3s}
  - {expect: {service: {<<: *web, name: dead}}, fails: still down}
  - {expect: {service: {<<: *web, namespace: other}}, fails: still down}
  - {expect: {service: {<<: *web, port: 81}}, fails: still down}
  - {expect: {service: {<<: *web, path: /cgi-bin/broken}}, fails: HTTP 500}
  - {expect: {dns: {<<: *dns, name: nonesuch.default.svc.cluster.local}}, fails: no address}
  - {expect: {writes: {since: trouble}}, fails: 1 lost of}
  - {expect: {can: {<<: *can, service-account: default/default}}, within: 0s, fails: may not}
  - {expect: {can: {<<: *can, verb: delete}}, within: 0s, fails: may not}
  - {expect: {can: {<<: *can, resource: pods}}, within: 0s, fails: may not}
  - {expect: {can: {<<: *can, name: dead}}, within: 0s, fails: may not}
  - {expect: {can: {<<: *can, namespace: other}}, within: 0s, fails: may not}
  - {expect: {object: {<<: *coredns, api-version: apps/v1beta1}}, within: 0s, fails: no matches for kind}
  - {expect: {file: /etc/nonesuch}, within: 0s, fails: does not exist}
  - {expect: {file: {path: /etc/marker, unchanged: content, before: trouble}}, within: 0s, fails: has another content}
  - {expect: {process: nonesuch}, within: 0s, fails: runs no nonesuch}
