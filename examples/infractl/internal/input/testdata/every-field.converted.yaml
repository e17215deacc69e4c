owner:
  namespace: prod
  name: full
region: eu-west-1
spec:
  network:
    vpc:
      cidr: 10.1.0.0/16
      secondaryCIDRs:
        - 100.64.0.0/16
      ipv6: true
      tags:
        tier: core
    subnets:
      - name: subnet-zone-1
        tier: public
        zone: eu-west-1a
        cidr: 10.1.0.0/24
      - name: private-eu-west-1a
        tier: private
        zone: eu-west-1a
        cidr: 10.1.1.0/24
        tags:
          use: nodes
    public:
      tags:
        kubernetes.io/cluster/full: owned
        kubernetes.io/role/elb: "1"
    private:
      tags:
        kubernetes.io/cluster/full: owned
        kubernetes.io/role/internal-elb: "1"
  securityGroups:
    - name: bastion
      description: Kubernetes bastion
      ingress:
        - description: SSH
          protocol: tcp
          port: 22
          cidrs:
            - 198.51.100.0/24
    - name: api
      description: Kubernetes API load balancer
      ingress:
        - description: Kubernetes API
          protocol: tcp
          port: 443
          natAddresses: true
        - description: additional listener
          protocol: tcp
          port: 9345
          natAddresses: true
        - description: office
          protocol: tcp
          fromPort: 443
          toPort: 443
          cidrs:
            - 203.0.113.0/24
            - 2001:db8::/32
        - description: Kubernetes API
          protocol: tcp
          port: 443
          vpcRanges: true
    - name: control-plane
      description: Kubernetes control plane
      ingress:
        - description: Kubernetes API
          protocol: tcp
          port: 6443
          groups:
            - name: api
            - name: control-plane
            - name: node
        - description: etcd
          protocol: tcp
          fromPort: 2379
          toPort: 2380
          groups:
            - name: control-plane
        - description: SSH
          protocol: tcp
          port: 22
          groups:
            - name: bastion
        - description: ESP
          protocol: "50"
          fromPort: -1
          toPort: 65535
          groups:
            - name: control-plane
            - name: node
        - description: no source
          protocol: udp
          fromPort: 53
          toPort: 53
          groups:
            - name: control-plane
        - description: additional listener
          protocol: tcp
          port: 9345
          groups:
            - name: api
        - description: additional listener
          protocol: tcp
          port: 9346
          groups:
            - name: api
    - name: node
      description: Kubernetes nodes
      ingress:
        - description: kubelet
          protocol: tcp
          port: 10250
          groups:
            - name: control-plane
            - name: node
        - description: SSH
          protocol: tcp
          port: 22
          groups:
            - name: bastion
        - description: node ports
          protocol: tcp
          fromPort: 30000
          toPort: 32767
          cidrs:
            - 10.1.0.0/16
        - description: ESP
          protocol: "50"
          fromPort: -1
          toPort: 65535
          groups:
            - name: control-plane
            - name: node
        - description: metrics
          protocol: tcp
          fromPort: 9100
          toPort: 9101
          groups:
            - name: bastion
          natAddresses: true
    - name: cloud-controller
      description: Rules of Kubernetes controllers
      shared: true
      tags:
        kubernetes.io/cluster/full: owned
  emptyDefaultGroup: true
  loadBalancers:
    - name: api
      type: network
      ipAddressType: dualstack
      subnets:
        - name: subnet-zone-1
      securityGroups:
        - name: api
      listeners:
        - port: 443
          targetPort: 6443
          targetIPAddressType: ipv6
          healthCheck:
            protocol: HTTPS
            path: /readyz
            intervalSeconds: 20
            timeoutSeconds: 8
            healthyThreshold: 3
            unhealthyThreshold: 4
        - port: 9345
          protocol: TCP
          healthCheck:
            protocol: HTTP
            port: 9346
            path: /ping
      crossZone: true
      preserveClientIP: true
    - name: api-secondary
      type: network
      scheme: internal
      ipAddressType: dualstack
      securityGroups:
        - name: api
      listeners:
        - port: 443
          targetPort: 6443
  machines:
    - name: bastion
      type: t4g.nano
      image:
        family: al2023
      subnet:
        name: public
      securityGroups:
        - name: bastion
      keyName: ops
      publicIP: true
    - name: cp-0
      type: m6i.large
      image:
        owners:
          - "111122223333"
        family: cluster-api
        kubernetesVersion: v1.32.1
        release: flatcar-stable
      securityGroups:
        - name: control-plane
        - name: node
        - name: cloud-controller
      instanceProfile: control-plane
      keyName: ops
      rootVolume:
        sizeGiB: 50
        type: io2
        iops: 2000
        kmsKey: alias/etcd
      volumes:
        - device: /dev/sdf
          sizeGiB: 20
          throughput: 200
          unencrypted: true
      primaryIPv6: true
      privateDNS:
        hostnameType: resource-name
        aRecord: true
        aaaaRecord: true
      metadata:
        allowIMDSv1: true
        hopLimit: 2
        ipv6: true
      placement:
        group: spread
        partition: 2
        tenancy: dedicated
      capacityReservation:
        preference: none
      tags:
        kubernetes.io/cluster/full: owned
      loadBalancers:
        - api
        - api-secondary
    - name: edge-0
      type: c7g.large
      image:
        name: golden-ubuntu-24.04-?1.32.1-*
        owners:
          - "111122223333"
      subnet:
        name: public
      securityGroups:
        - name: node
        - name: cloud-controller
      publicIP: true
      primaryIPv6: true
      privateDNS:
        hostnameType: resource-name
      market: spot
      spotMaxPrice: "0.10"
      tags:
        kubernetes.io/cluster/full: owned
        pool: edge
      zone: eu-west-1a
  tags:
    team: platform
