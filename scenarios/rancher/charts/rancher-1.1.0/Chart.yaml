apiVersion: v2
name: rancher
version: 1.1.0
