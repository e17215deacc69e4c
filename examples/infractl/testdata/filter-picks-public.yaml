apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata: {name: shop}
spec:
  region: us-east-1
  network:
    subnets:
      - {availabilityZone: us-east-1a, cidrBlock: 10.0.0.0/24, isPublic: true}
      - {availabilityZone: us-east-1a, cidrBlock: 10.0.64.0/18}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {name: control}
spec:
  replicas: 1
  version: v1.31.4
  machineTemplate:
    infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, name: control}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata: {name: control}
spec:
  template:
    spec:
      instanceType: t3.large
      subnet: {filters: [{name: "tag:kubernetes.io/cluster/shop", values: [shared, owned]}]}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachinePool
metadata: {name: pool}
spec:
  clusterName: shop
  replicas: 2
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
  subnets: [{filters: [{name: "tag:kubernetes.io/cluster/shop", values: [shared, owned]}]}]
