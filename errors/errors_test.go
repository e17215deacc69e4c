package errors_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	awserrors "github.com/awsinfra/awsinfra/errors"
)

func reply(code string) error { return &smithy.GenericAPIError{Code: code, Message: "the reason"} }

func failedCall(service, operation string, cause error) error {
	return &smithy.OperationError{ServiceID: service, OperationName: operation, Err: cause}
}

func TestClassifyGivesEachCodeItsKind(t *testing.T) {
	for kind, codes := range map[awserrors.Kind][]string{
		awserrors.Throttled: {"RequestLimitExceeded", "Throttling", "ThrottlingException"},
		awserrors.Denied:    {"UnauthorizedOperation", "AccessDenied", "AuthFailure", "ExpiredToken", "RequestExpired"},
		awserrors.Quota:     {"VpcLimitExceeded", "VcpuLimitExceeded", "TooManyLoadBalancers", "InsufficientFreeAddressesInSubnet"},
		awserrors.Capacity:  {"InsufficientInstanceCapacity", "InsufficientHostCapacity", "SpotMaxPriceTooLow"},
		awserrors.Blocked:   {"DependencyViolation", "OperationNotPermitted", "ResourceInUse"},
		awserrors.Conflict:  {"InvalidSubnet.Conflict", "InvalidGroup.Duplicate", "DuplicateLoadBalancerName", "InvalidTransitGatewayID.NotFound"},
		awserrors.Invalid:   {"InvalidParameterValue", "InvalidAMIID.Malformed", "AvailabilityZoneNotSupported"},
		"":                  {"InternalError", "InvalidVpcID.NotFound", "InvalidGroup.NotFound", "ConcurrentTagAccess", "NewCode"},
	} {
		for _, code := range codes {
			var got *awserrors.Error
			require.ErrorAs(t, awserrors.Classify(failedCall("EC2", "CreateVpc", reply(code))), &got)
			assert.Equal(t, kind, got.Kind, code)
			assert.Equal(t, code, got.Code)
		}
	}
}

func TestClassifyNamesTheIAMActionAndKeepsTheSDKError(t *testing.T) {
	for service, want := range map[string]string{
		"EC2":                       "ec2:Op: AccessDenied: the reason",
		"Elastic Load Balancing":    "elasticloadbalancing:Op: AccessDenied: the reason",
		"Elastic Load Balancing v2": "elasticloadbalancing:Op: AccessDenied: the reason",
	} {
		original := failedCall(service, "Op", reply("AccessDenied"))
		err := awserrors.Classify(original)
		require.EqualError(t, err, want)
		assert.ErrorIs(t, err, original)
		assert.ErrorIs(t, err, awserrors.Denied)
		assert.NotErrorIs(t, err, awserrors.Invalid)
		assert.Equal(t, err, awserrors.Classify(err))
	}
}

func TestClassifyGivesNoKindToWhatAWSDidNotSay(t *testing.T) {
	require.NoError(t, awserrors.Classify(nil))
	err := awserrors.Classify(failedCall("EC2", "CreateVpc", context.Canceled))
	assert.ErrorIs(t, err, context.Canceled)
	assert.NotErrorIs(t, err, awserrors.Kind(""))
	assert.Equal(t, "ec2:CreateVpc", awserrors.Split(err)[0].Action)
}

// The SDK joins the last reply with its own error when it has no retries left to spend.
func TestOneCallIsOneFailure(t *testing.T) {
	all := awserrors.Split(failedCall("EC2", "CreateVpc", errors.Join(reply("RequestLimitExceeded"), errors.New("retry quota exceeded"))))
	require.Len(t, all, 1)
	assert.Equal(t, awserrors.Throttled, all[0].Kind)
	assert.Equal(t, "ec2:CreateVpc", all[0].Action)
}

type emptyJoin struct{}

func (emptyJoin) Error() string   { return "failed" }
func (emptyJoin) Unwrap() []error { return nil }

func TestAFailureIsNeverLost(t *testing.T) {
	assert.EqualError(t, awserrors.Classify(emptyJoin{}), "failed")
}

func TestSplitListsNestedFailuresAsCopies(t *testing.T) {
	first := &awserrors.Error{Kind: awserrors.Invalid, Field: "cidr"}
	err := fmt.Errorf("pass: %w", errors.Join(first, errors.Join(reply("Throttling"), fmt.Errorf("lost: %w", awserrors.Gone))))

	var kinds []awserrors.Kind
	for _, e := range awserrors.Split(err) {
		kinds = append(kinds, e.Kind)
		e.Field = "changed"
	}

	assert.Equal(t, []awserrors.Kind{awserrors.Invalid, awserrors.Throttled, awserrors.Gone}, kinds)
	assert.Equal(t, "cidr", first.Field)
	assert.ErrorIs(t, awserrors.Classify(err), awserrors.Throttled)
	assert.Empty(t, awserrors.Split(nil))
}

func TestWhatHelpsAFailure(t *testing.T) {
	for name, tt := range map[string]struct {
		err                    error
		permanent, needsPerson bool
	}{
		"no error":               {},
		"unknown":                {err: errors.New("reset")},
		"throttled":              {err: awserrors.Throttled},
		"capacity":               {err: awserrors.Capacity},
		"invalid and gone":       {err: errors.Join(awserrors.Invalid, awserrors.Gone), permanent: true},
		"invalid and unknown":    {err: errors.Join(awserrors.Invalid, errors.New("reset"))},
		"invalid and unsaved":    {err: errors.Join(awserrors.Invalid, awserrors.Unsaved)},
		"invalid and denied":     {err: errors.Join(awserrors.Invalid, awserrors.Denied), needsPerson: true},
		"quota":                  {err: awserrors.Quota, needsPerson: true},
		"conflict":               {err: awserrors.Conflict, needsPerson: true},
		"blocked and throttled":  {err: errors.Join(awserrors.Throttled, awserrors.Blocked), needsPerson: true},
		"straight from the SDK":  {err: failedCall("EC2", "Op", reply("MissingParameter")), permanent: true},
		"the outer kind decides": {err: awserrors.Unsaved.Errorf("save: %w", awserrors.Invalid)},
	} {
		assert.Equal(t, tt.permanent, awserrors.Permanent(tt.err), name)
		assert.Equal(t, tt.needsPerson, awserrors.NeedsPerson(tt.err), name)
	}
}

func TestErrorText(t *testing.T) {
	assert.EqualError(t, &awserrors.Error{Kind: awserrors.Gone}, "gone")
	assert.EqualError(t, awserrors.Quota.Errorf("%d VPCs", 5), "5 VPCs")
	assert.EqualError(t, &awserrors.Error{Resource: "subnet a", Field: "cidr", Action: "ec2:CreateSubnet", Code: "X", Err: errors.New("why")},
		"subnet a: cidr: ec2:CreateSubnet: why")
}
