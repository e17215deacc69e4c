apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata: {name: shop}
spec:
  region: us-east-1
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachinePool
metadata: {name: pool}
spec:
  clusterName: shop
  replicas: 3
  template:
    spec:
      clusterName: shop
      version: v1.31.4
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachinePool, name: pool}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachinePool
metadata: {name: pool}
spec:
  minSize: 1
  maxSize: 6
  awsLaunchTemplate: {instanceType: t3.large}
  availabilityZones: [us-east-1a]
  availabilityZoneSubnetType: public
