# A network alone: public and private subnets in two zones, one NAT gateway, and a way to S3.
owner:
  name: sandbox
region: eu-west-1
spec:
  tags:
    team: platform
  network:
    vpc:
      cidr: 10.20.0.0/16
    zoneCount: 2
    nat:
      mode: single
    endpoints:
      - service: s3
