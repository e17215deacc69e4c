package scopetest_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/scope/scopetest"
)

// rowScope keeps a status as JSON under a key, as a database would.
type rowScope struct {
	owner scope.Owner
	rows  map[scope.Owner][]byte
}

func (s rowScope) Owner() scope.Owner { return s.owner }

func (s rowScope) Load(context.Context) (status scope.Status, err error) {
	if row, ok := s.rows[s.owner.Canonical()]; ok {
		err = json.Unmarshal(row, &status)
	}
	return status, err
}

func (s rowScope) Save(_ context.Context, status scope.Status) error {
	row, err := json.Marshal(status)
	if err == nil {
		s.rows[s.owner.Canonical()] = row
	}
	return err
}

func ExampleCheck() {
	sc := rowScope{owner: scope.Owner{Name: "prod"}, rows: map[scope.Owner][]byte{}}
	fmt.Println(scopetest.Check(context.Background(), sc))
	// Output: <nil>
}
