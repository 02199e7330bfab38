apiVersion: v2
name: elected-operator
version: 1.0.0
