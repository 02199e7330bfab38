apiVersion: v1
kind: ConfigMap
metadata: {name: a}
x: [test, !, -f, 'a!', b!]
z: ![logo](a.png) text
