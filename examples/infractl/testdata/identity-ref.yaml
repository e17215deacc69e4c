apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata: {name: prod, namespace: team}
spec:
  region: us-east-1
  identityRef: {kind: AWSClusterRoleIdentity, name: other-account}
  network: {vpc: {availabilityZoneUsageLimit: 1}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSClusterRoleIdentity
metadata: {name: other-account}
spec: {roleARN: "arn:aws:iam::999999999999:role/capa"}
