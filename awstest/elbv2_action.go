package awstest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/awsinfra/awsinfra/awstest/internal/deep"
)

func groupsOf(actions []types.Action) (arns []string) {
	for _, action := range actions {
		for _, tuple := range val(action.ForwardConfig).TargetGroups {
			arns = append(arns, val(tuple.TargetGroupArn))
		}
	}
	return arns
}

func reportActions(config facts, name string, actions []types.Action) {
	config[name+" actions"] = strings.Join(convert(actions, func(action types.Action) string { return string(action.Type) }), " ")
	config.members(name+" targetGroup", groupsOf(actions))
	for _, action := range actions {
		if groups := val(action.ForwardConfig).TargetGroups; len(groups) > 1 {
			for _, tuple := range groups {
				config[name+" weight "+val(tuple.TargetGroupArn)] = fmt.Sprint(val(tuple.Weight))
			}
		}
		if r := action.RedirectConfig; r != nil {
			config[name+" redirect"] = fmt.Sprintf("%s %s://%s:%s%s?%s", r.StatusCode, *r.Protocol, *r.Host, *r.Port, *r.Path, *r.Query)
		}
		if r := action.FixedResponseConfig; r != nil {
			config[name+" response"] = strings.TrimSpace(val(r.StatusCode) + " " + val(r.ContentType) + " " + val(r.MessageBody))
		}
	}
}

// completeAction adds the members that AWS adds to a forward or a redirect, and hides a client secret.
func completeAction(action types.Action) types.Action {
	action = deep.Copy(action)
	if action.ForwardConfig == nil && action.TargetGroupArn != nil {
		action.ForwardConfig = &types.ForwardActionConfig{TargetGroups: []types.TargetGroupTuple{{TargetGroupArn: action.TargetGroupArn}}}
	}
	if forward := action.ForwardConfig; forward != nil {
		forward.TargetGroupStickinessConfig = cmp.Or(forward.TargetGroupStickinessConfig, &types.TargetGroupStickinessConfig{Enabled: ptr(false)})
		if len(forward.TargetGroups) == 1 {
			only := &forward.TargetGroups[0]
			action.TargetGroupArn, only.Weight = only.TargetGroupArn, cmp.Or(only.Weight, ptr[int32](1))
		}
	}
	if r := action.RedirectConfig; r != nil {
		r.Protocol, r.Host, r.Port = cmp.Or(r.Protocol, ptr("#{protocol}")), cmp.Or(r.Host, ptr("#{host}")), cmp.Or(r.Port, ptr("#{port}"))
		r.Path, r.Query = cmp.Or(r.Path, ptr("/#{path}")), cmp.Or(r.Query, ptr("#{query}"))
	}
	if login := action.AuthenticateOidcConfig; login != nil {
		login.ClientSecret, login.UseExistingClientSecret = nil, nil
	}
	return action
}

// checkActions judges the actions of a listener or of a rule as they were sent, to replace old.
func (a *account) checkActions(b *balancer, l *listener, old, sent []types.Action) error {
	answers := keep(sent, func(action types.Action) bool { return !strings.HasPrefix(string(action.Type), "authenticate-") })
	if len(answers) != 1 {
		return refuse("InvalidLoadBalancerAction", "Exactly one forward, redirect or fixed-response action must be specified")
	}
	return cmp.Or(convert(sent, func(action types.Action) error { return a.checkAction(b, l, old, action) })...)
}

// checkAnswer judges a completed redirect or fixed response.
func (l listener) checkAnswer(action types.Action) error {
	switch r, fixed := action.RedirectConfig, action.FixedResponseConfig; {
	case (r != nil) != (action.Type == types.ActionTypeEnumRedirect), (fixed != nil) != (action.Type == types.ActionTypeEnumFixedResponse):
		return invalid("The action '%s' needs its own configuration, and no other", action.Type)
	case fixed != nil:
		code, _ := strconv.Atoi(val(fixed.StatusCode))
		return cmp.Or(
			checkOneOf("The status code's class", strconv.Itoa(code/100), "2", "4", "5"),
			checkRange("The message's length", int32(utf8.RuneCountInString(val(fixed.MessageBody))), 0, 1024),
			checkOneOf("ContentType", valOr(fixed.ContentType, "text/plain"), "text/plain", "text/css", "text/html", "application/javascript", "application/json"))
	case r == nil:
		return nil
	case *r.Protocol == "HTTP" && l.secure():
		return refuse("InvalidLoadBalancerAction", "You cannot redirect HTTPS to HTTP")
	case (*r.Protocol == "#{protocol}" || *r.Protocol == string(l.protocol)) && (*r.Port == "#{port}" || *r.Port == fmt.Sprint(l.port)) && *r.Host == "#{host}" && *r.Path == "/#{path}":
		return refuse("InvalidLoadBalancerAction", "The redirect configuration is not valid because it creates a loop")
	default:
		return cmp.Or(checkOneOf("Protocol", *r.Protocol, "HTTP", "HTTPS", "#{protocol}"), checkOneOf("StatusCode", r.StatusCode, r.StatusCode.Values()...))
	}
}

func (a *account) checkAction(b *balancer, l *listener, old []types.Action, action types.Action) error {
	if login := action.AuthenticateOidcConfig; login != nil {
		stored := slices.ContainsFunc(old, func(was types.Action) bool { return was.AuthenticateOidcConfig != nil })
		reuse := val(login.UseExistingClientSecret)
		if reuse == (login.ClientSecret != nil) || reuse && !stored {
			return refuse("InvalidLoadBalancerAction", "You must either specify a client secret or set UseExistingClientSecret to true")
		}
	}
	forward := val(action.ForwardConfig)
	stickiness := val(forward.TargetGroupStickinessConfig)
	if stickiness.DurationSeconds != nil || val(stickiness.Enabled) && !b.isNetwork() {
		if err := checkRange("Target group stickiness duration", val(stickiness.DurationSeconds), 1, 604800); err != nil {
			return err
		}
	}
	switch {
	case val(stickiness.Enabled) && l.protocol == types.ProtocolEnumTls:
		return misconfigured("Target group stickiness is not supported for TLS listeners")
	case len(forward.TargetGroups) < 2:
		return nil
	case action.TargetGroupArn != nil:
		return invalid("You cannot specify both a target group ARN and several target groups")
	case len(forward.TargetGroups) > 5:
		return invalid("An action can forward to at most 5 target groups")
	}
	return a.checkWeighted(b, forward)
}

func (a *account) checkWeighted(b *balancer, forward types.ForwardActionConfig) error {
	var first *targetGroup
	for _, tuple := range forward.TargetGroups {
		g, err := a.findTargetGroup(val(tuple.TargetGroupArn))
		if err := cmp.Or(err, checkRange("Target group weight", valOr(tuple.Weight, -1), 0, 999)); err != nil {
			return err
		}
		first = cmp.Or(first, g)
		switch {
		case b.isNetwork() && (g.protocol != first.protocol || g.addressType != first.addressType):
			return misconfigured("The target groups of a listener must have the same protocol and IP address type")
		case g.isSticky() && !val(val(forward.TargetGroupStickinessConfig).Enabled):
			return misconfigured("You must enable group stickiness on a rule if you enabled target stickiness on one of its target groups")
		}
	}
	return nil
}

func (g *targetGroup) isSticky() bool { return g.attributes["stickiness.enabled"] == "true" }

// checkStickiness is the last check of checkWeighted, for a change of the target group.
func (a *account) checkStickiness(g *targetGroup) error {
	b := a.balancerOf(g)
	if b == nil || !g.isSticky() {
		return nil
	}
	for _, l := range b.listeners {
		for _, action := range l.allActions() {
			arns := groupsOf([]types.Action{action})
			if len(arns) > 1 && slices.Contains(arns, g.id) && !val(action.ForwardConfig.TargetGroupStickinessConfig.Enabled) {
				return misconfigured("This target group appears behind a rule with group stickiness disabled (%s). "+
					"You must enable group stickiness before enabling target stickiness", l.arn)
			}
		}
	}
	return nil
}
