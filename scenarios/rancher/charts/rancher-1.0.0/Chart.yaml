apiVersion: v2
name: rancher
version: 1.0.0
