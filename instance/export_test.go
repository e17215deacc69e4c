package instance

import "github.com/awsinfra/awsinfra/scope"

// Token lets the tests pin the client token.
func Token(owner scope.Owner, name, uid, vpcID string, attempt int) string {
	return token(owner, name, uid, vpcID, attempt)
}
