package engine

import (
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/scope"
)

// KeepUntilReady sets a status entry in which a delete or a release notes its progress. The pass that
// has nothing left to do drops the entry, so that the next job begins afresh. Call it after all other decisions.
func (d *Draft) KeepUntilReady(record scope.Resource) {
	record.Attributes = tags.Merge(record.Attributes, Attributes(AttrForeign, "true")) // It stands for nothing to delete.
	d.Keep(record)
	d.Later(func() {
		d.keepUnmentioned() // It may find something to wait for.
		if len(d.steps)+len(d.holds)+len(d.failures) == 0 {
			delete(d.records, keyOf(record))
		}
	})
}
