// Package engine runs passes. Every public package is a [Component]: it reads
// through a [Reader], decides on a [Draft] without any I/O, and acts only in
// the [Step]s that it put on that draft. The engine does the rest: it loads and
// saves the status, remembers recent writes, checks region and account, and
// runs the steps as a graph.
//
// Components meet on the draft. One provides references, which the next
// resolves, so several can share a pass and a single graph.
package engine
