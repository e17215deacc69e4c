package editsearch

import (
	"testing"
)

// eksExamples are edits of an EKS cluster that users often make, or that once went wrong. Each begins from simplestEKS.
var eksExamples = map[string]string{
	"every kind of node goes up two minors":           "ownGroup ownMachine -> twoMinors; prune",
	"a grown node group gets another type":            "sizing=range fromZero -> type=m5.large; prune twist=autoscaler",
	"a successor's nodes never join":                  "-> role=app; prune twist=sick",
	"a node group grows in place of a scaling group":  "ownGroup -> count=2 ownGroup=false; prune",
	"a node group gives way to a machine":             "secondGroup -> secondGroup=false ownMachine; prune",
	"self-managed nodes give way to a new node group": "ownGroup ownMachine -> ownGroup=false ownMachine=false secondGroup; prune",
	"a grown node group is renamed":                   "sizing=range fromZero -> poolName=app; prune twist=autoscaler",
	"a node group is replaced during an upgrade":      "-> role=app nextMinor; prune",
	"a successor with another image is taken back":    "image=other nodesInTier -> image=id zones=3 -> image=other zones=2; twist=third seed=109",
	"a cluster leaves a security group":               "apiGroup -> apiGroup=false; prune",
}

func TestEKSExamples(t *testing.T) { playExamples(t, simplestEKS, eksExamples, false) }

func TestRefusedEKSExamples(t *testing.T) {
	playExamples(t, simplestEKS, map[string]string{
		"a group with its own image is replaced two minors on": "image=other -> type=m5.large twoMinors; prune",
	}, true)
}
