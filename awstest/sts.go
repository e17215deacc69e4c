package awstest

import "github.com/aws/aws-sdk-go-v2/service/sts"

func (a *account) getCallerIdentity(_ *sts.GetCallerIdentityInput) (*sts.GetCallerIdentityOutput, error) {
	return &sts.GetCallerIdentityOutput{Account: ptr(a.accountID), Arn: ptr(a.callerARN()), UserId: ptr("AIDAAWSTEST")}, nil
}
