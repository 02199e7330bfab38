apiVersion: v2
name: future
version: 1.0.0
kubeVersion: '>=2.0.0'
