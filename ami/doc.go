// Package ami goes from a [Selector] and an instance type to an [Image].
//
// A selector names an image by ID, by name pattern and owner, by SSM parameter,
// or by [Family]. The architecture always comes from the instance type, and
// publishers' accounts from the region's partition. A [Resolver] makes the
// look-ups and shares them among its callers; [Choose] is the choice alone.
package ami
