package instance

import (
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/scope"
)

// Pin sets an empty LaunchedID to the instance that status records for the
// machine, and reports whether it did. Store the spec then, and the machine
// is not launched again even if the status is lost. An instance that was
// launched with another UID is never pinned.
func (in *Instance) Pin(status scope.Status) (changed bool) {
	if in.LaunchedID != "" {
		return false
	}
	for _, record := range status.Resources {
		if record.Kind == kind.Instance && record.Name == in.Name && record.Attributes[attrUID] == in.UID {
			in.LaunchedID = record.ID
		}
	}
	return in.LaunchedID != ""
}
