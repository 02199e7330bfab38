apiVersion: v2
name: rancher
version: 0.9.0
kubeVersion: '< 1.27.0-0'
