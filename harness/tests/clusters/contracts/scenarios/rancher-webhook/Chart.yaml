apiVersion: v2
name: rancher-webhook
version: 1.0.0
