apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata: {name: shop}
spec:
  region: us-east-1
  network:
    cni:
      cniIngressRules: [{description: peers, protocol: tcp, toPort: 7946}]
