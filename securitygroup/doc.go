// Package securitygroup makes EC2 security groups and their rules match a [Spec].
//
// EC2 does not return a rule as it was sent: it renames protocols, drops ports,
// clears host bits and merges peers. So both sides are reduced to single
// [Grant] values before they are compared, and a pass that finds them equal
// writes nothing. New grants are authorized before old ones are revoked.
//
// A [Service] manages whole groups, or only the owner's rules in a group that
// others write to as well. Callers with EC2 code of their own can use the rule
// logic alone: [Normalize], [FromIPPermissions], [DiffRules] and [ToIPPermissions].
package securitygroup
