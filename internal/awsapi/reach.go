package awsapi

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// answerTimeout is how long an impatient call waits. With no network path, it would otherwise hang for minutes.
const answerTimeout = 10 * time.Second

// Impatient is an API option for a call to a service that the caller may have no path to.
// It times only the request itself, and not the waits for rate limits or between retries.
func Impatient(stack *middleware.Stack) error {
	return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("awsinfra.Impatient", func(
		ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
	) (middleware.FinalizeOutput, middleware.Metadata, error) {
		attempt, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		out, metadata, err := next.HandleFinalize(attempt, in)
		if err != nil && attempt.Err() != nil && ctx.Err() == nil {
			err = noAnswer{}
		}
		return out, metadata, err
	}), middleware.After)
}

// noAnswer is the error of an [Impatient] call that has timed out.
type noAnswer struct{}

func (noAnswer) Error() string { return "no answer within " + answerTimeout.String() }

func (noAnswer) RetryableError() bool { return false }

// OutOfReach reports whether a call was denied, by AWS or by a proxy, or found no path to its service.
// A service that throttles or fails has been reached.
func OutOfReach(err error) bool {
	var reply interface{ HTTPStatusCode() int }
	switch {
	case err == nil, AboutCredentials(err):
		return false
	case errors.As(err, &reply) && reply.HTTPStatusCode() == http.StatusForbidden:
		return true
	}
	return Denied(err) || errors.Is(err, noAnswer{}) || errors.As(err, new(*smithyhttp.RequestSendError))
}
