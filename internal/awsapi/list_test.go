package awsapi_test

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/throttle"
)

type counter func(context.Context, awsapi.Clients) (int, error)

func count[T any](list func(awsapi.Clients, context.Context, ...types.Filter) ([]T, error)) counter {
	return func(ctx context.Context, c awsapi.Clients) (int, error) {
		items, err := list(c, ctx)
		return len(items), err
	}
}

func page(set, items, next string) reply {
	return reply{http.StatusOK, fmt.Sprintf("<Response><%s>%s</%[1]s><nextToken>%[3]s</nextToken></Response>", set, items, next)}
}

func TestListsReadEveryPageOrFail(t *testing.T) {
	for set, list := range map[string]counter{
		"vpcSet":                       count(awsapi.Clients.VPCs),
		"subnetSet":                    count(awsapi.Clients.Subnets),
		"internetGatewaySet":           count(awsapi.Clients.InternetGateways),
		"egressOnlyInternetGatewaySet": count(awsapi.Clients.EgressOnlyGateways),
		"natGatewaySet":                count(awsapi.Clients.NATGateways),
		"routeTableSet":                count(awsapi.Clients.RouteTables),
		"vpcEndpointSet":               count(awsapi.Clients.Endpoints),
		"securityGroupInfo":            count(awsapi.Clients.Groups),
		"securityGroupRuleSet":         count(awsapi.Clients.Rules),
		"networkInterfaceSet":          count(awsapi.Clients.Interfaces),
		"reservationSet":               count(awsapi.Clients.Reservations),
	} {
		first, empty := page(set, "<item/>", "2"), page(set, "", "3")
		w := &wire{replies: []reply{first, empty, page(set, "<item/>", ""), first, refused(403, "UnauthorizedOperation")}}
		clients := w.clients(throttle.Unlimited())

		n, err := list(t.Context(), clients)
		require.NoError(t, err, set)
		assert.Equal(t, 2, n, set)

		n, err = list(t.Context(), clients)
		assert.Equal(t, "UnauthorizedOperation", awsapi.Code(err), set)
		assert.Zero(t, n, "%s: half a list would look like absence", set)
	}
}

func TestAddressesComeInOnePage(t *testing.T) {
	w := &wire{replies: []reply{page("addressesSet", "<item/><item/>", ""), refused(403, "UnauthorizedOperation")}}
	addresses, err := w.clients(throttle.Unlimited()).Addresses(t.Context())
	require.NoError(t, err)
	assert.Len(t, addresses, 2)
	_, err = w.clients(throttle.Unlimited()).Addresses(t.Context())
	assert.Error(t, err)
}

func TestFilterValuesAreLiteral(t *testing.T) {
	assert.Equal(t, []string{`a\*b\?`, `\\\*`, "plain"}, awsapi.Filter("tag:a", "a*b?", `\*`, "plain").Values)
}

func TestMatchingAsksForEachValueOnceWithinEC2sLimit(t *testing.T) {
	var batches []int
	echo := func(_ context.Context, filters ...types.Filter) ([]string, error) {
		batches = append(batches, len(filters[0].Values))
		return filters[0].Values, nil
	}
	var values []string
	for i := range 400 {
		values = append(values, strconv.Itoa(i))
	}

	got, err := awsapi.Matching(t.Context(), echo, "vpc-id", append(values, values...)...)
	require.NoError(t, err)
	assert.ElementsMatch(t, values, got)
	_, err = awsapi.Matching(t.Context(), echo, "vpc-id")
	require.NoError(t, err)
	assert.Equal(t, []int{190, 190, 20}, batches)

	_, err = awsapi.Matching(t.Context(), func(context.Context, ...types.Filter) ([]string, error) { return nil, assert.AnError }, "vpc-id", "a")
	assert.ErrorIs(t, err, assert.AnError)
}
