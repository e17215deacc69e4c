package awstest

import (
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// profileAssociation is the ID of an instance's present association. Each change of profile gives a new one.
func (i *instance) profileAssociation() string {
	return stockID("iip-assoc", i.id+i.profileChange)
}

func (i *instance) profileAssociationReply(state types.IamInstanceProfileAssociationState) *types.IamInstanceProfileAssociation {
	return &types.IamInstanceProfileAssociation{
		AssociationId: ptr(i.profileAssociation()), InstanceId: ptr(i.id), State: state,
		IamInstanceProfile: &types.IamInstanceProfile{Arn: ptr(i.profile), Id: ptr("AIPAAWSTEST")},
	}
}

func (a *account) describeProfileAssociations(in *ec2.DescribeIamInstanceProfileAssociationsInput) (*ec2.DescribeIamInstanceProfileAssociationsOutput, error) {
	if len(in.AssociationIds) > 0 {
		return nil, notSimulated("DescribeIamInstanceProfileAssociations by AssociationIds")
	}
	page, next, err := a.instances.describe(query{nil, in.Filters, in.MaxResults, in.NextToken}, filters[*instance]{
		"instance-id": func(i *instance, want values) bool { return want.Has(i.id) },
		"state":       func(_ *instance, want values) bool { return want.Has("associated") },
	})
	out := &ec2.DescribeIamInstanceProfileAssociationsOutput{NextToken: next}
	for _, i := range page {
		if i.profile != "" && i.life != dead {
			reply := i.profileAssociationReply(types.IamInstanceProfileAssociationStateAssociated)
			out.IamInstanceProfileAssociations = append(out.IamInstanceProfileAssociations, *reply)
		}
	}
	return out, err
}

// setProfile checks a profile as a launch does, and gives it to an instance that is being edited.
func (a *account) setProfile(i *instance, profile *types.IamInstanceProfileSpecification) (*types.IamInstanceProfileAssociation, error) {
	l := &launch{in: &ec2.RunInstancesInput{IamInstanceProfile: profile}}
	if err := a.chooseIdentity(l); err != nil {
		return nil, err
	}
	i.profile, i.profileChange = l.prototype.profile, a.newID("iip-assoc")
	return i.profileAssociationReply(types.IamInstanceProfileAssociationStateAssociating), nil
}

func (a *account) associateProfile(in *ec2.AssociateIamInstanceProfileInput) (*ec2.AssociateIamInstanceProfileOutput, error) {
	i, err := a.changeLiving(in.InstanceId)
	switch {
	case err != nil:
		return nil, err
	case i.state != "running" && i.state != "stopped":
		return nil, wrongState(i)
	case i.profile != "":
		return nil, refuse("IncorrectState", "There is an existing association for instance %s", i.id)
	}
	association, err := a.setProfile(i, in.IamInstanceProfile)
	return &ec2.AssociateIamInstanceProfileOutput{IamInstanceProfileAssociation: association}, err
}

func (a *account) holderOfProfileAssociation(id string) *instance {
	return a.instances.first(func(i *instance) bool { return i.profile != "" && i.life != dead && i.profileAssociation() == id })
}

func (a *account) changeProfileHolder(association *string) (*instance, error) {
	if i := a.holderOfProfileAssociation(val(association)); i != nil {
		return a.changeLiving(&i.id)
	}
	return nil, refuse("InvalidAssociationID.NotFound", "An invalid association-id of '%s' was given", val(association))
}

func (a *account) replaceProfile(in *ec2.ReplaceIamInstanceProfileAssociationInput) (*ec2.ReplaceIamInstanceProfileAssociationOutput, error) {
	i, err := a.changeProfileHolder(in.AssociationId)
	if err != nil {
		return nil, err
	}
	if i.state != "running" {
		return nil, refuse("IncorrectState", "The instance '%s' is not in the 'running' state", i.id)
	}
	association, err := a.setProfile(i, in.IamInstanceProfile)
	return &ec2.ReplaceIamInstanceProfileAssociationOutput{IamInstanceProfileAssociation: association}, err
}

func (a *account) disassociateProfile(in *ec2.DisassociateIamInstanceProfileInput) (*ec2.DisassociateIamInstanceProfileOutput, error) {
	i, err := a.changeProfileHolder(in.AssociationId)
	if err != nil {
		return nil, err
	}
	association := i.profileAssociationReply(types.IamInstanceProfileAssociationStateDisassociating)
	i.profile = ""
	return &ec2.DisassociateIamInstanceProfileOutput{IamInstanceProfileAssociation: association}, nil
}

func instanceOfProfileAssociation(a *account, call *Call) []string {
	if i := a.holderOfProfileAssociation(inputID(call, "AssociationId")); i != nil {
		return []string{i.id}
	}
	return []string{"instance/*"}
}
