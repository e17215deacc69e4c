# The AWS side of a Kubernetes cluster, as Cluster API describes it. Every variable has a default.
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: ${CLUSTER_NAME:=demo}
spec:
  infrastructureRef: {kind: AWSCluster, name: demo}
  controlPlaneRef: {kind: KubeadmControlPlane, name: control-plane}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: demo
spec:
  region: ${AWS_REGION:=us-east-1}
  sshKeyName: ${AWS_SSH_KEY_NAME:=""}
  bastion:
    enabled: true
    allowedCIDRBlocks: [198.51.100.0/24]
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
    healthCheckProtocol: HTTPS
  network:
    nodePortIngressRuleCidrBlocks: [10.0.0.0/16]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: large
spec:
  template:
    spec:
      instanceType: t3.large
      rootVolume:
        size: 40
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata:
  name: control-plane
spec:
  replicas: 3
  version: ${KUBERNETES_VERSION:=v1.32.0}
  machineTemplate:
    infrastructureRef: {kind: AWSMachineTemplate, name: large}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  name: workers
spec:
  clusterName: ${CLUSTER_NAME:=demo}
  replicas: ${WORKER_MACHINE_COUNT:=2}
  template:
    spec:
      version: ${KUBERNETES_VERSION:=v1.32.0}
      infrastructureRef: {kind: AWSMachineTemplate, name: large}
