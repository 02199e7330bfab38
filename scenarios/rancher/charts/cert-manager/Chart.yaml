apiVersion: v2
name: cert-manager
version: v1.0.0
