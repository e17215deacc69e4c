# Two web servers in private subnets, behind an application load balancer.
owner:
  namespace: shop
  name: web
region: us-east-1
spec:
  network:
    vpc: {cidr: 10.30.0.0/16}
    zoneCount: 2
  securityGroups:
    - name: front
      ingress:
        - {protocol: tcp, port: 80, cidrs: [0.0.0.0/0]}
    - name: servers
      ingress:
        - {protocol: tcp, port: 8080, groups: [{name: front}]}
  loadBalancers:
    - name: front
      type: application
      securityGroups: [{name: front}]
      listeners:
        - {port: 80, targetPort: 8080}
  machines:
    - &server
      name: web-0
      type: t4g.small
      image: {family: al2023}
      securityGroups: [{name: servers}]
      loadBalancers: [front]
      userData: |
        #!/bin/sh
        mkdir -p /srv/www
        echo "Hello from ${HOSTNAME}" > /srv/www/index.html
        systemd-run python3 -m http.server --directory /srv/www 8080
    - <<: *server
      name: web-1
