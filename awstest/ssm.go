package awstest

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
)

// SetParameter sets an SSM parameter, and an empty value removes one. Both also
// work on the public parameters that a Cloud starts with: those of Amazon Linux
// 2023, Ubuntu, Bottlerocket and EKS, for Kubernetes 1.23 to 1.36.
func (c *Cloud) SetParameter(name, value string) {
	c.with(func(a *account) { a.parameters[name] = value })
}

// parameter returns nil if there is none of that name.
func (a *account) parameter(name string) *types.Parameter {
	value, ok := a.parameters[name]
	if !ok {
		value, ok = a.publicParameter(name)
	}
	if !ok || value == "" {
		return nil
	}
	owner := a.accountID
	if strings.HasPrefix(name, "/aws/") {
		owner = ""
	}
	return &types.Parameter{
		Name: &name, Value: &value, Type: types.ParameterTypeString, DataType: ptr("text"), Version: 1,
		ARN: ptr(a.arn("ssm", owner, "parameter/"+strings.TrimPrefix(name, "/"))),
	}
}

func (a *account) getParameter(in *ssm.GetParameterInput) (*ssm.GetParameterOutput, error) {
	p := a.parameter(val(in.Name))
	if p == nil {
		return nil, &refusal{code: "ParameterNotFound"} // AWS gives no message
	}
	return &ssm.GetParameterOutput{Parameter: p}, nil
}

func (a *account) getParameters(in *ssm.GetParametersInput) (*ssm.GetParametersOutput, error) {
	if len(in.Names) < 1 || len(in.Names) > 10 {
		return nil, refuse("ValidationException", "A request must have 1 to 10 names")
	}
	out := &ssm.GetParametersOutput{}
	for _, name := range distinct(in.Names) {
		if p := a.parameter(name); p != nil {
			out.Parameters = append(out.Parameters, *p)
		} else {
			out.InvalidParameters = append(out.InvalidParameters, name)
		}
	}
	return out, nil
}
