package conformance

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
)

type outcome string

const (
	confirmed  outcome = "confirmed"
	refuted    outcome = "refuted"
	notChecked outcome = "not checked"
)

type verdict struct {
	outcome outcome
	detail  string
}

// A trial is one run of one check. As with testing.T, a failure ends the check at once.
type trial struct {
	*scene
	ctx context.Context
	// discards delete what costs money or quota as soon as the check ends. The sweep gets what they miss.
	discards []func()
}

// judge also recovers from a real panic, as on a reply that lacks a field, so that the run still cleans up.
func judge(ctx context.Context, sc *scene, check func(*trial)) (v verdict) {
	t := &trial{scene: sc, ctx: ctx}
	defer func() {
		switch ended := recover().(type) {
		case nil:
		case verdict:
			v = ended
		default:
			v = verdict{notChecked, fmt.Sprint("panic: ", ended)}
		}
		if v.outcome != confirmed && ctx.Err() != nil {
			v = verdict{notChecked, context.Cause(ctx).Error()}
		}
		for _, discard := range t.discards {
			discard()
		}
	}()
	check(t)
	return verdict{outcome: confirmed}
}

func (*trial) refute(format string, args ...any) {
	panic(verdict{refuted, fmt.Sprintf(format, args...)})
}

// expect refutes the assumption unless ok.
func (t *trial) expect(ok bool, format string, args ...any) {
	if !ok {
		t.refute(format, args...)
	}
}

// need leaves the assumption unchecked unless ok.
func (*trial) need(ok bool, format string, args ...any) {
	if !ok {
		panic(verdict{notChecked, fmt.Sprintf(format, args...)})
	}
}

// await waits for a state that the check needs.
func (t *trial) await(what string, done func() bool) {
	t.need(poll(t.ctx, patience, done), "waited %s for %s", patience, what)
}

// An operation is a method of one of the SDK's clients.
type operation[In, Out, Options any] = func(context.Context, *In, ...func(*Options)) (*Out, error)

// must makes a call that sets the check up. It waits out any refusal that lag could cause.
func must[In, Out, Options any](t *trial, op operation[In, Out, Options], in *In) *Out {
	out, err := send(t, op, in, func(err error) bool { return err != nil && !obstacle(err) })
	t.need(err == nil, "%v", err)
	return out
}

// accepts makes a call that is assumed to succeed.
func accepts[In, Out, Options any](t *trial, op operation[In, Out, Options], in *In) *Out {
	out, err := send(t, op, in, lagging)
	t.need(!obstacle(err), "%v", err)
	t.expect(err == nil, "%v", err)
	return out
}

// refuses makes a call that is assumed to fail with one of the codes, or with any if none is given.
// It returns the error's text.
func refuses[In, Out, Options any](t *trial, op operation[In, Out, Options], in *In, codes ...string) string {
	_, err := send(t, op, in, func(err error) bool { return lagging(err) && !awsapi.HasCode(err, codes...) })
	t.expect(err != nil, "%s succeeded", actionOf(in))
	if !awsapi.HasCode(err, codes...) {
		t.need(!obstacle(err), "%v", err)
		t.expect(len(codes) == 0, "%v", err)
		t.need(!lagging(err), "%v", err)
	}
	return err.Error()
}

// comesToRefuse is refuses for a call on something just deleted, which AWS may go on finding for a while.
func comesToRefuse[In, Out, Options any](t *trial, op operation[In, Out, Options], in *In, codes ...string) {
	_, err := send(t, op, in, func(err error) bool { return !awsapi.HasCode(err, codes...) && !obstacle(err) })
	if !awsapi.HasCode(err, codes...) { // After a refusal, another call might meet a read that lags.
		refuses(t, op, in, codes...)
	}
}

// deletesOnce deletes something, and assumes that doing so again fails with one of the codes.
func deletesOnce[In, Out, Options any](t *trial, op operation[In, Out, Options], in *In, codes ...string) {
	must(t, op, in)
	comesToRefuse(t, op, in, codes...)
}

// discard has a delete made when the check ends.
func discard[In, Out, Options any](t *trial, op operation[In, Out, Options], in *In) {
	t.discards = append(t.discards, func() { _, _ = send(t, op, in, lagging) })
}

// send repeats a call, for at most the window, while again says so.
func send[In, Out, Options any](t *trial, op operation[In, Out, Options], in *In, again func(error) bool) (out *Out, err error) {
	poll(t.ctx, window, func() bool {
		fresh := *in // The SDK stores the client token that it invents in the input.
		out, err = op(t.ctx, &fresh)
		return !again(err)
	})
	return out, err
}

func actionOf(input any) string {
	return strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%T", input), "*"), "Input")
}

// obstacle reports whether an error is about the account or the connection, and so says nothing of an assumption.
func obstacle(err error) bool { return awsapi.Unanswered(err) || accountRefuses(err) }

func accountRefuses(err error) bool {
	classified := awserrors.Classify(err)
	kinds := []error{awserrors.Denied, awserrors.Quota, awserrors.Capacity, awserrors.Throttled}
	return awsapi.AboutCredentials(err) || slices.ContainsFunc(kinds, func(k error) bool { return errors.Is(classified, k) })
}

var unseen = regexp.MustCompile(`(?i)not ?found|NoSuch|not exist|Invalid(Subnet|SecurityGroup|VPCId):`)

// lagging reports whether AWS may have refused only because it does not see a new resource yet.
func lagging(err error) bool { return err != nil && !obstacle(err) && unseen.MatchString(err.Error()) }

// poll reports whether done came true within the limit.
func poll(ctx context.Context, limit time.Duration, done func() bool) bool {
	end := time.Now().Add(limit)
	for delay := time.Second; !done(); delay = min(2*delay, 15*time.Second) {
		if time.Now().After(end) || !sleep(ctx, delay) {
			return false
		}
	}
	return true
}

// sleep reports whether ctx lasted.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
