hopcheck: 1
name: signatures-of-pods
about: >-
  Pods, claims and Services that cannot work, each for one reason. Every step with a name fails, and its cause must be
  the signature of that name.
cluster: {version: 1.33.4}

steps:
  - apply: broken.yaml
  - expect: {pods: {selector: 'app=served', state: ready}}
  - exec: ctr -n k8s.io images tag hopcheck.local/busybox:1 hopcheck.local/busybox:2
  - patch: {kind: Pod, name: changed, strategic: {spec: {containers: [{name: main, image: 'hopcheck.local/busybox:2'}]}}}
  - expect: {object: {kind: StatefulSet, name: held, fields: {status.readyReplicas: 1}}}
  - patch: {kind: StatefulSet, name: held, merge: {spec: {template: {metadata: {labels: {edition: second}}}}}}
  - expect: [pods: {name: hungry, state: failed}, jobs: {name: late, state: failed}, pods: {name: unhealthy, restarts: {min: 1}}]

  - {name: root-image-under-policy, expect: {pods: {name: root, state: ready}}, <<: &fails {within: 0s, fails: {regex: .}}}
  - {name: pod-security-admission, expect: {pods: {namespace: strict, selector: 'app=strict', state: ready}}, <<: *fails}
  - {name: image-pull, expect: {pods: {name: unpulled, state: ready}}, <<: *fails}
  - {name: reference-not-found, expect: {pods: {selector: 'app=sandboxed', state: ready}}, <<: *fails}
  - {name: key-missing, expect: {pods: {name: keyless, state: ready}}, <<: *fails}
  - {name: priority-class-missing, expect: {pods: {selector: 'app=urgent', state: ready}}, <<: *fails}
  - {name: command-missing, expect: {pods: {name: speechless, state: ready}}, <<: *fails}
  - {name: out-of-memory, expect: {pods: {name: hungry, state: succeeded}}, <<: *fails}
  - {name: job-deadline, expect: {jobs: {name: late, state: complete}}, <<: *fails}
  - {name: scheduler-missing, expect: {pods: {name: particular, state: ready}}, <<: *fails}
  - {name: rollout-held, expect: {object: {kind: sts, name: held, fields: {status.updatedReplicas: 1}}}, <<: *fails}
  - {name: killed-by-probe, expect: {pods: {name: unhealthy, restarts: 0}}, <<: *fails}
  - {name: readiness-probe-fails, expect: {pods: {name: unready, state: ready}}, <<: *fails}
  - {name: container-definition-changed, expect: {pods: {name: changed, restarts: 0}}, <<: *fails}
  - {name: pod-readmission, expect: {pods: {name: misplaced, state: ready}}, <<: *fails}
  - {name: address-in-use, expect: {pods: {name: squatter, state: succeeded}}, <<: *fails}
  - {name: disk-full, expect: {pods: {name: filler, state: succeeded}}, <<: *fails}
  - {name: host-path-missing, expect: {pods: {name: pathless, state: ready}}, <<: *fails}
  - {name: class-without-volume, expect: {pods: {name: local, state: ready}}, <<: *fails}
  - {name: provisioner-silent, expect: {object: {kind: pvc, name: cloud, fields: {status.phase: Bound}}}, <<: *fails}
  - {name: volume-on-another-node, expect: {pods: {name: far, state: ready}}, <<: *fails}
  - {name: csi-driver-missing, expect: {pods: {name: driverless, state: ready}}, <<: *fails}
  - {name: service-selects-nothing, exec: sleep 1, throughout: {service: {name: lonely, max-outage: 0s}}, fails: {regex: .}}
  - {name: service-port, exec: sleep 1, throughout: {service: {name: misdirected, max-outage: 0s}}, fails: {regex: .}}
  - name: port-taken
    apply: {apiVersion: v1, kind: Service, metadata: {name: second}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}}
    fails: {regex: .}
  - name: claim-cannot-change
    patch: {kind: pvc, name: kept, merge: {spec: {resources: {requests: {storage: 2Mi}}}}}
    fails: {regex: .}
  - {name: still-in-use, delete: {kind: pvc, name: kept}, within: 2s, fails: {regex: .}}
  - {name: slow-to-end, delete: {kind: Pod, name: keeper}, within: 2s, fails: {regex: .}}
  - exec: kubectl delete pod keeper --force --grace-period 0 && kubectl wait --for delete pvc/kept
  - apply:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: kept}
      spec: {volumeName: kept, storageClassName: '', accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
  - {name: volume-released, expect: {object: {kind: pvc, name: kept, fields: {status.phase: Bound}}}, within: 2s, fails: {regex: .}}
  - expect: {pods: {name: hoarder, state: failed}}
  - {name: evicted, expect: {object: {kind: Pod, name: hoarder, fields: {status.phase: Running}}}, <<: *fails}
