apiVersion: v2
name: kept-secret
version: 1.0.0
