// Package handover keeps a service up while its parts are replaced. Each kind states facts about its
// resources on the draft's [Map], and the order, the waits and their errors follow from those:
//
//	Make    The successor is built beside the old one, at the old one's size.       Map.Capacity
//	Prove   It serves as much as the old one does, or all that it is to have.       Map.Prove, Map.Relieve
//	Move    The record, listener, rule, route or address now points at it.          Map.Moves
//	Linger  The old one stays, with all that it needs, while clients may use it.    Map.Lingers, Map.NeedOfRule
//	Remove  Whatever takes something from it awaits Idle, and a delete does anyway. Idle
//
// An edit that moves a name to a new load balancer with new machines thus runs from the
// inside out, and is then cleared away from the outside in:
//
//	new machines healthy -> record moves -> its TTL ends -> old load balancer, machines and rules go
//
// No step is remembered. Each pass finds in its reads how far the edit has got.
//
// State all facts before asking a question. Package cluster decides in that order, and what comes
// too early for it, such as a security group's rules, asks from [engine.Draft.Later].
package handover
