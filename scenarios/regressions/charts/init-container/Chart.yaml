apiVersion: v2
name: init-container
version: 1.0.0
