apiVersion: v2
name: collector
version: 1.0.0
