apiVersion: awsinfra.example.com/v1alpha1
kind: Cluster
metadata:
  name: demo
spec:
  network:
    vpc: {cidr: 10.0.0.0/16}
    zoneCount: 2
  securityGroups:
    - name: api
      ingress:
        - {protocol: tcp, port: 6443, vpcRanges: true}
    - name: node
      ingress:
        - {protocol: tcp, port: 6443, groups: [{name: api}, {name: node}]}
        - {protocol: tcp, port: 10250, groups: [{name: node}]}
  loadBalancers:
    - name: api
      scheme: internal
      securityGroups: [{name: api}]
      listeners: [{port: 6443}]
      deregistrationDelaySeconds: 30
  machines:
    - name: tools
      type: t3.micro
      image: {family: al2023}
      securityGroups: [{name: node}]
  tags: {team: platform}
---
apiVersion: v1
kind: Secret
metadata:
  name: demo-boot
stringData:
  value: |
    #!/bin/sh
    echo booted >/etc/motd
---
apiVersion: awsinfra.example.com/v1alpha1
kind: Machine
metadata:
  name: control-plane-0
spec:
  clusterRef: {name: demo}
  userDataSecret: {name: demo-boot}
  loadBalancers: [api]
  instance:
    type: t3.large
    image: {family: al2023}
    subnet: {name: private-1}
    securityGroups: [{name: node}]
---
apiVersion: awsinfra.example.com/v1alpha1
kind: Machine
metadata:
  name: worker-0
spec:
  clusterRef: {name: demo}
  userDataSecret: {name: demo-boot}
  instance:
    type: t3.large
    image: {family: al2023}
    subnet: {name: private-2}
    securityGroups: [{name: node}]
