package awstest

// operation takes the SDK's input for one action and returns its output.
type operation func(a *account, input any) (any, error)

// op adapts a method. An output beside an error is dropped.
func op[In, Out any](method func(*account, *In) (*Out, error)) operation {
	return func(a *account, input any) (any, error) {
		out, err := method(a, input.(*In))
		if err != nil {
			return nil, err
		}
		return out, nil
	}
}

// operations is all that a Cloud can do.
var operations = map[Service]map[string]operation{
	EC2: {
		"AllocateAddress":                            op((*account).allocateAddress),
		"AssociateRouteTable":                        op((*account).associateRouteTable),
		"AssociateSubnetCidrBlock":                   op((*account).associateSubnetCidrBlock),
		"AssociateVpcCidrBlock":                      op((*account).associateVpcCidrBlock),
		"AttachInternetGateway":                      op((*account).attachInternetGateway),
		"AttachNetworkInterface":                     op((*account).attachNetworkInterface),
		"AuthorizeSecurityGroupEgress":               op((*account).authorizeSecurityGroupEgress),
		"AuthorizeSecurityGroupIngress":              op((*account).authorizeSecurityGroupIngress),
		"CreateEgressOnlyInternetGateway":            op((*account).createEgressOnlyInternetGateway),
		"CreateInternetGateway":                      op((*account).createInternetGateway),
		"CreateNatGateway":                           op((*account).createNatGateway),
		"CreateNetworkInterface":                     op((*account).createNetworkInterface),
		"CreateRoute":                                op((*account).createRoute),
		"CreateRouteTable":                           op((*account).createRouteTable),
		"CreateSecurityGroup":                        op((*account).createSecurityGroup),
		"CreateSubnet":                               op((*account).createSubnet),
		"CreateTags":                                 op((*account).createTags),
		"CreateVpc":                                  op((*account).createVpc),
		"CreateVpcEndpoint":                          op((*account).createVpcEndpoint),
		"DeleteEgressOnlyInternetGateway":            op((*account).deleteEgressOnlyInternetGateway),
		"DeleteInternetGateway":                      op((*account).deleteInternetGateway),
		"DeleteNatGateway":                           op((*account).deleteNatGateway),
		"DeleteNetworkInterface":                     op((*account).deleteNetworkInterface),
		"DeleteRoute":                                op((*account).deleteRoute),
		"DeleteRouteTable":                           op((*account).deleteRouteTable),
		"DeleteSecurityGroup":                        op((*account).deleteSecurityGroup),
		"DeleteSubnet":                               op((*account).deleteSubnet),
		"DeleteTags":                                 op((*account).deleteTags),
		"DeleteVolume":                               op((*account).deleteVolume),
		"DeleteVpc":                                  op((*account).deleteVpc),
		"DeleteVpcEndpoints":                         op((*account).deleteVpcEndpoints),
		"DescribeAddresses":                          op((*account).describeAddresses),
		"DescribeAvailabilityZones":                  op((*account).describeAvailabilityZones),
		"DescribeEgressOnlyInternetGateways":         op((*account).describeEgressOnlyInternetGateways),
		"DescribeImages":                             op((*account).describeImages),
		"DescribeInstanceAttribute":                  op((*account).describeInstanceAttribute),
		"DescribeInstanceTypeOfferings":              op((*account).describeInstanceTypeOfferings),
		"DescribeInstanceTypes":                      op((*account).describeInstanceTypes),
		"DescribeInstances":                          op((*account).describeInstances),
		"DescribeInternetGateways":                   op((*account).describeInternetGateways),
		"DescribeManagedPrefixLists":                 op((*account).describeManagedPrefixLists),
		"DescribeNatGateways":                        op((*account).describeNatGateways),
		"DescribeNetworkInterfaces":                  op((*account).describeNetworkInterfaces),
		"DescribeRouteTables":                        op((*account).describeRouteTables),
		"DescribeSecurityGroupRules":                 op((*account).describeSecurityGroupRules),
		"DescribeSecurityGroups":                     op((*account).describeSecurityGroups),
		"DescribeSubnets":                            op((*account).describeSubnets),
		"DescribeVolumes":                            op((*account).describeVolumes),
		"DescribeVpcAttribute":                       op((*account).describeVpcAttribute),
		"DescribeVpcEndpoints":                       op((*account).describeVpcEndpoints),
		"DescribeVpcs":                               op((*account).describeVpcs),
		"DetachInternetGateway":                      op((*account).detachInternetGateway),
		"DetachNetworkInterface":                     op((*account).detachNetworkInterface),
		"DisassociateRouteTable":                     op((*account).disassociateRouteTable),
		"DisassociateSubnetCidrBlock":                op((*account).disassociateSubnetCidrBlock),
		"DisassociateVpcCidrBlock":                   op((*account).disassociateVpcCidrBlock),
		"ModifyInstanceAttribute":                    op((*account).modifyInstanceAttribute),
		"ModifyInstanceMetadataOptions":              op((*account).modifyInstanceMetadataOptions),
		"ModifyNetworkInterfaceAttribute":            op((*account).modifyNetworkInterfaceAttribute),
		"ModifySubnetAttribute":                      op((*account).modifySubnetAttribute),
		"ModifyVpcAttribute":                         op((*account).modifyVpcAttribute),
		"ModifyVpcEndpoint":                          op((*account).modifyVpcEndpoint),
		"ReleaseAddress":                             op((*account).releaseAddress),
		"ReplaceRoute":                               op((*account).replaceRoute),
		"ReplaceRouteTableAssociation":               op((*account).replaceRouteTableAssociation),
		"RevokeSecurityGroupEgress":                  op((*account).revokeSecurityGroupEgress),
		"RevokeSecurityGroupIngress":                 op((*account).revokeSecurityGroupIngress),
		"RunInstances":                               op((*account).runInstances),
		"StartInstances":                             op((*account).startInstances),
		"StopInstances":                              op((*account).stopInstances),
		"TerminateInstances":                         op((*account).terminateInstances),
		"UpdateSecurityGroupRuleDescriptionsEgress":  op((*account).updateSecurityGroupRuleDescriptionsEgress),
		"UpdateSecurityGroupRuleDescriptionsIngress": op((*account).updateSecurityGroupRuleDescriptionsIngress),
	},
	SSM: {
		"GetParameter":  op((*account).getParameter),
		"GetParameters": op((*account).getParameters),
	},
	STS: {
		"GetCallerIdentity": op((*account).getCallerIdentity),
	},
}
