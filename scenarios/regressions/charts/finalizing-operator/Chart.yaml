apiVersion: v2
name: finalizing-operator
version: 1.0.0
