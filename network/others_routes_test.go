package network_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/network"
)

func TestADefaultRouteThatTheTierRulesOutIsAConflict(t *testing.T) {
	for _, tier := range []network.Tier{network.Isolated, network.Private} {
		inAccount(t, func(t *testing.T, a *account) {
			spec := zones(1)
			spec.NAT.Mode = network.NATNone
			spec.Subnets = []network.Subnet{{Name: "data", Tier: tier, Zone: "us-east-1a", CIDR: "10.0.255.0/24"}}
			out := a.settle(spec)
			table := out.Subnets["data"].RouteTableID
			must(a.console.CreateRoute(a.ctx, &ec2.CreateRouteInput{
				RouteTableId: &table, DestinationCidrBlock: aws.String("0.0.0.0/0"), GatewayId: &out.InternetGatewayID,
			}))

			result, err := a.pass(spec)()
			require.ErrorIs(t, err, awserrors.Conflict)
			require.ErrorContains(t, err, out.InternetGatewayID)
			assert.False(t, result.Ready)
			assert.Len(t, a.routes(table), 1, "it is someone else's")
		})
	}
}

func TestARouteThatSomeoneHasReplacedInTheUsersTableIsTheirs(t *testing.T) {
	const destination = "192.168.0.0/16"
	for name, then := range map[string]func(*account, network.Spec){
		"a delete":          func(a *account, _ network.Spec) { a.delete() },
		"the spec drops it": func(a *account, spec network.Spec) { spec.RouteTables = nil; a.settle(spec) },
		"the spec keeps it": func(a *account, spec network.Spec) {
			_, err := a.pass(spec)()
			require.ErrorIs(a.t, err, awserrors.Conflict)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				users := a.usersNetwork(zones(1))
				table, theirs := users.Subnets["private-1"].RouteTableID, a.AddTransitGateway()
				spec := byID(users, "private-1")
				spec.RouteTables = []network.RouteTable{{ID: table, Routes: []network.Route{{Destination: destination, Target: a.AddTransitGateway()}}}}
				a.settle(spec)
				time.Sleep(10 * time.Minute)
				must(a.console.ReplaceRoute(a.ctx, &ec2.ReplaceRouteInput{
					RouteTableId: &table, DestinationCidrBlock: aws.String(destination), TransitGatewayId: &theirs,
				}))

				a.restart()
				then(a, spec)
				assert.Equal(t, theirs, a.routes(table)[destination])
			})
		})
	}
}

func TestAMarkWithoutTargetsGainsThemAndStillFindsItsRoutes(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		const key, released = "awsinfra:mark:77a4b08e863d2c3a", "7hf6iOkiUE"
		users := a.usersNetwork(zones(1))
		table := users.Subnets["private-1"].RouteTableID
		spec := byID(users, "private-1")
		spec.RouteTables = []network.RouteTable{{ID: table, Routes: []network.Route{{Destination: "192.0.2.0/24", Target: a.AddTransitGateway()}}}}
		a.settle(spec)
		current := a.tagsOf(table)[key]

		a.tag(table, key, released)
		a.ResetCalls()
		a.settle(spec)
		assert.Equal(t, []string{"CreateTags"}, passtest.Actions(a.Writes()))
		assert.Equal(t, current, a.tagsOf(table)[key])

		a.tag(table, key, released)
		a.delete()
		assert.NotContains(t, a.routes(table), "192.0.2.0/24")
	})
}

func TestAReplacedRouteIsTheirsAlsoAmongMany(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		users := a.usersNetwork(zones(1))
		table, ours, theirs := users.Subnets["private-1"].RouteTableID, a.AddTransitGateway(), a.AddTransitGateway()
		before := a.tagsOf(table)
		spec := byID(users, "private-1")
		spec.RouteTables = []network.RouteTable{{ID: table}}
		for i := range 40 {
			spec.RouteTables[0].Routes = append(spec.RouteTables[0].Routes, network.Route{Destination: fmt.Sprintf("172.16.%d.0/24", i), Target: ours})
		}
		a.settle(spec)
		time.Sleep(10 * time.Minute)
		must(a.console.ReplaceRoute(a.ctx, &ec2.ReplaceRouteInput{
			RouteTableId: &table, DestinationCidrBlock: aws.String("172.16.7.0/24"), TransitGatewayId: &theirs,
		}))

		a.restart()
		a.delete()
		assert.Equal(t, theirs, a.routes(table)["172.16.7.0/24"])
		assert.Len(t, a.routes(table), 2, "it and the default route")
		assert.Equal(t, before, a.tagsOf(table))
	})
}
