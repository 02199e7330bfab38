# What pods.yaml applies.
apiVersion: v1
kind: Pod
metadata: {name: root}
spec:
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999'], securityContext: {runAsNonRoot: true}}]
---
apiVersion: v1
kind: Namespace
metadata: {name: strict, labels: {pod-security.kubernetes.io/enforce: restricted}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: strict, namespace: strict}
spec:
  selector: {matchLabels: {app: strict}}
  template:
    metadata: {labels: {app: strict}}
    spec:
      containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999']}]
---
apiVersion: v1
kind: Pod
metadata: {name: unpulled}
spec:
  containers: [{name: main, image: 'hopcheck.local/absent:1', command: [sleep, '9999']}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sandboxed}
spec:
  selector: {matchLabels: {app: sandboxed}}
  template:
    metadata: {labels: {app: sandboxed}}
    spec:
      runtimeClassName: gone
      containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999']}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {old: a}
---
apiVersion: v1
kind: Pod
metadata: {name: keyless}
spec:
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999'], env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: new}}}]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: urgent}
spec:
  selector: {matchLabels: {app: urgent}}
  template:
    metadata: {labels: {app: urgent}}
    spec:
      priorityClassName: gone
      containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999']}]
---
apiVersion: v1
kind: Pod
metadata: {name: speechless}
spec:
  restartPolicy: Never
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [renamed]}]
---
apiVersion: v1
kind: Pod
metadata: {name: hungry}
spec:
  restartPolicy: Never
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [tail, /dev/zero], resources: {limits: {memory: 32Mi}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: late}
spec:
  activeDeadlineSeconds: 8
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 0
      containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999']}]
---
apiVersion: v1
kind: Pod
metadata: {name: particular}
spec:
  schedulerName: gone
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999']}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: held}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: held}}
  template:
    metadata: {labels: {app: held}}
    spec:
      containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999']}]
---
apiVersion: v1
kind: Pod
metadata: {name: unhealthy}
spec:
  terminationGracePeriodSeconds: 1
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999'], livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 2}}]
---
apiVersion: v1
kind: Pod
metadata: {name: unready}
spec:
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999'], readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 2}}]
---
apiVersion: v1
kind: Pod
metadata: {name: changed, labels: {app: served}}
spec:
  terminationGracePeriodSeconds: 1
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [httpd, -f, -p, '8080'], ports: [{containerPort: 8080}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: served, labels: {app: served}}
spec:
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [httpd, -f, -p, '8080'], ports: [{containerPort: 8080}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: misplaced}
spec:
  nodeName: server-1
  nodeSelector: {pool: other}
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999']}]
---
apiVersion: v1
kind: Pod
metadata: {name: squatter}
spec:
  restartPolicy: Never
  hostNetwork: true
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [httpd, -f, -p, '10250']}]
---
apiVersion: v1
kind: Pod
metadata: {name: filler}
spec:
  restartPolicy: Never
  volumes: [{name: data, emptyDir: {medium: Memory, sizeLimit: 1Mi}}]
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [cp, /dev/zero, /data/all], volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: hoarder}
spec:
  terminationGracePeriodSeconds: 0
  volumes: [{name: data, emptyDir: {sizeLimit: 1Mi}}]
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sh, -c, 'head -c 3000000 /dev/zero >/data/all; sleep 9999'], volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: pathless}
spec:
  volumes: [{name: data, hostPath: {path: /run/docker.sock, type: Socket}}]
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999'], volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: local}
spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: local}
spec:
  volumes: [{name: data, persistentVolumeClaim: {claimName: local}}]
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999'], volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: cloud}
provisioner: disks.example.test
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: cloud}
spec: {storageClassName: cloud, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: far}
spec:
  capacity: {storage: 1Mi}
  accessModes: [ReadWriteOnce]
  local: {path: /tmp}
  nodeAffinity: {required: {nodeSelectorTerms: [matchExpressions: [{key: pool, operator: Exists}]]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: far}
spec: {volumeName: far, storageClassName: '', accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: far}
spec:
  volumes: [{name: data, persistentVolumeClaim: {claimName: far}}]
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999'], volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: disks.example.test}
spec: {attachRequired: false}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: driverless}
spec:
  capacity: {storage: 1Mi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disks.example.test, volumeHandle: a}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: driverless}
spec: {volumeName: driverless, storageClassName: '', accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: driverless}
spec:
  volumes: [{name: data, persistentVolumeClaim: {claimName: driverless}}]
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999'], volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: kept}
spec:
  capacity: {storage: 1Mi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /tmp}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: kept}
spec: {volumeName: kept, storageClassName: '', accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: keeper}
spec:
  terminationGracePeriodSeconds: 600
  volumes: [{name: data, persistentVolumeClaim: {claimName: kept}}]
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999'], volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: v1
kind: Service
metadata: {name: lonely}
spec: {type: NodePort, selector: {app: renamed}, ports: [{port: 80, nodePort: 30080}]}
---
apiVersion: v1
kind: Service
metadata: {name: misdirected}
spec: {selector: {app: served}, ports: [{port: 80, targetPort: 9090}]}
