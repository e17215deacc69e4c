package network

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/naming"
	"github.com/awsinfra/awsinfra/scope"
)

// maxReplays bounds how many dead predecessors one pass steps past.
const maxReplays = 4

// token derives the client token of a create. A token may go on naming its
// resource after that has ended, so each also names its predecessor. That makes
// a chain which any process can follow by replaying it.
type token struct {
	kind, name string
	// after is the ID of the predecessor, or a token that could not be replayed.
	after string
	// facts are recorded with the intent and the result.
	facts map[string]string
}

// nextToken reports whether a resource that no read shows alive is due to be
// created, and with which token. recordedEnded says that a read shows the
// recorded one dead; lastEnded is the newest dead one, if any.
func (df *differ) nextToken(kind, name string, recordedEnded bool, lastEnded string) (_ token, due bool) {
	record, _ := df.Recorded(kind, name)
	guard := engine.Tokened
	if record.Attributes[attrMismatch] != "" {
		guard = engine.Unguarded // The token cannot find the resource, so only reads can.
	}
	t := token{kind: kind, name: name, after: cmp.Or(record.ID, record.Attributes[attrAfter], lastEnded)}
	return t, recordedEnded || df.Absent(kind, name, guard)
}

// tokenAfter is nextToken for a kind that stays listed after it has ended. It
// also returns the newest of the dead ones, or a zero value.
func tokenAfter[O resource](df *differ, kind, name string, dead []O, created func(O) time.Time) (t token, last O, due bool) {
	if len(dead) > 0 {
		last = slices.MaxFunc(dead, func(a, b O) int { return created(a).Compare(created(b)) })
	}
	_, recordedEnded := withID(dead, df.recordedID(kind, name))
	t, due = df.nextToken(kind, name, recordedEnded, idOf(last))
	return t, last, due
}

func (t token) attributes(pairs ...string) map[string]string {
	attributes := map[string]string{}
	maps.Copy(attributes, t.facts)
	maps.Copy(attributes, engine.Attributes(pairs...))
	return attributes
}

func (t token) intent(call string) *engine.Intent {
	return &engine.Intent{Guard: engine.Tokened, Call: call, Attributes: t.attributes(attrAfter, t.after)}
}

// send makes the create under parentID, and records the result. create returns
// the resource's ID and, if it has one, its state.
func (t token) send(run *engine.Run, parentID string, create func(clientToken *string) (id, state string, err error)) (state string, _ error) {
	for range maxReplays {
		clientToken := naming.Token(run.Basis.Owner, t.kind, t.name, parentID, t.after)
		id, state, err := create(&clientToken)
		switch {
		case awsapi.HasCode(err, "IdempotentParameterMismatch"):
			run.Record(scope.Resource{PendingSince: time.Now().Unix(), Attributes: t.attributes(attrAfter, clientToken, attrMismatch, "true")})
			return "", engine.Wait("an earlier create had other parameters; looking for its result")
		case err != nil:
			return "", err
		case !ended(state) && !run.Deleted(id):
			return state, run.Created(id, t.attributes())
		}
		t.after = id
	}
	run.Record(scope.Resource{PendingSince: time.Now().Unix(), Attributes: t.attributes(attrAfter, t.after)})
	return "", engine.Wait("its token names earlier ones that have ended")
}
