apiVersion: v2
name: relabelled
version: 1.0.0
