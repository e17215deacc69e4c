// Package editsearch has only tests. They draw a small service, build it on awstest, edit it, and judge the
// edit by its traffic, by its first plan and by how it ends. Fresh builds of the specs say what must hold.
//
//	go test ./internal/test/editsearch -run Random -edits 2000 -seed 5000 -timeout 0
//	go test ./internal/test/editsearch -run Random -edits 1 -seed 17 -passes
//	go test ./internal/test/editsearch -run Given -passes -edit 'name=alias -> frontName=edge; prune'
//
// Each failure gives its scenario in the form that -edit takes: the knobs of the first model that differ from
// the simplest, then those that each edit changes, then the circumstances.
package editsearch
