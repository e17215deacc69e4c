apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: full, namespace: prod}
spec:
  clusterNetwork: {apiServerPort: 443}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: full-aws}
  controlPlaneRef: {kind: KubeadmControlPlane, name: cp}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata: {name: full-aws, namespace: prod}
spec:
  region: eu-west-1
  partition: aws
  sshKeyName: ops
  additionalTags: {team: platform}
  imageLookupOrg: "111122223333"
  bastion: {enabled: true, instanceType: t4g.nano, allowedCIDRBlocks: [198.51.100.0/24]}
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
    crossZoneLoadBalancing: true
    preserveClientIP: true
    targetGroupIPType: ipv6
    subnets: [subnet-zone-1]
    healthCheckProtocol: HTTPS
    healthCheck: {intervalSeconds: 20, timeoutSeconds: 8, thresholdCount: 3, unhealthyThresholdCount: 4}
    ingressRules:
      - {description: office, protocol: tcp, fromPort: 443, toPort: 443, cidrBlocks: [203.0.113.0/24], ipv6CidrBlocks: ["2001:db8::/32"]}
    additionalListeners:
      - {port: 9345, protocol: TCP, healthCheck: {protocol: HTTP, port: "9346", path: /ping}}
  secondaryControlPlaneLoadBalancer: {loadBalancerType: nlb, scheme: internal}
  network:
    vpc:
      cidrBlock: 10.1.0.0/16
      secondaryCidrBlocks: [{ipv4CidrBlock: 100.64.0.0/16}]
      ipv6: {}
      tags: {tier: core}
      emptyRoutesDefaultVPCSecurityGroup: true
      privateDnsHostnameTypeOnLaunch: resource-name
    subnets:
      - {id: subnet-zone-1, availabilityZone: eu-west-1a, cidrBlock: 10.1.0.0/24, isPublic: true, isIpv6: true}
      - {availabilityZone: eu-west-1a, cidrBlock: 10.1.1.0/24, tags: {use: nodes}}
    nodePortIngressRuleCidrBlocks: [10.1.0.0/16]
    cni:
      cniIngressRules:
        - {description: ESP, protocol: "50", fromPort: -1, toPort: 65535}
    additionalControlPlaneIngressRules:
      - {description: no source, protocol: udp, fromPort: 53, toPort: 53}
    additionalNodeIngressRules:
      - {description: metrics, protocol: tcp, fromPort: 9100, toPort: 9101, sourceSecurityGroupRoles: [bastion], natGatewaysIPsSource: true}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: cp, namespace: prod}
spec:
  version: v1.32.1
  machineTemplate: {spec: {infrastructureRef: {kind: AWSMachineTemplate, name: cp}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata: {name: cp, namespace: prod}
spec:
  template:
    spec:
      instanceType: m6i.large
      iamInstanceProfile: control-plane
      imageLookupBaseOS: flatcar-stable
      rootVolume: {size: 50, type: io2, iops: 2000, encrypted: true, encryptionKey: alias/etcd}
      nonRootVolumes: [{deviceName: /dev/sdf, size: 20, throughput: 200, encrypted: false}]
      instanceMetadataOptions: {httpEndpoint: enabled, httpTokens: optional, httpPutResponseHopLimit: 2, httpProtocolIpv6: enabled, instanceMetadataTags: disabled}
      privateDnsName: {enableResourceNameDnsARecord: true, enableResourceNameDnsAAAARecord: true}
      placementGroupName: spread
      placementGroupPartition: 2
      tenancy: dedicated
      capacityReservationPreference: None
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: edge, namespace: prod}
spec:
  clusterName: full
  template:
    spec: {version: v1.32.1, failureDomain: eu-west-1a, infrastructureRef: {kind: AWSMachineTemplate, name: edge}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata: {name: edge, namespace: prod}
spec:
  template:
    spec:
      instanceType: c7g.large
      sshKeyName: ""
      publicIP: true
      assignPrimaryIPv6: enabled
      imageLookupFormat: "golden-{{.BaseOS}}-?{{ .K8sVersion }}-*"
      spotMarketOptions: {maxPrice: 0.10}
      additionalTags: {pool: edge}
