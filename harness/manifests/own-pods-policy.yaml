# RKE2's CIS profile lets other nodes into kube-system only with Canal. These let them reach hopcheck's own pods.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: hopcheck-own-pods, namespace: kube-system}
spec:
  podSelector:
    matchExpressions: [{key: hopcheck.local/own, operator: Exists}]
  ingress: [{}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: hopcheck-webhooks, namespace: kube-system}
spec:
  podSelector:
    matchExpressions: [{key: hopcheck.local/webhook, operator: Exists}]
  ingress: [{}]
