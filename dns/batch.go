package dns

import "github.com/aws/aws-sdk-go-v2/service/route53/types"

// Route 53's limits.
const (
	maxBatchValues, maxBatchCharacters = 1000, 32000
	maxRecordValues, maxValue, maxHost = 400, 4000, 255
)

// What a batch keeps free for a record's marker, and for each of that one's notes.
const markerValues, markerCharacters, noteCharacters = 3, 1000, 300

// batchSize is what some changes count towards the limits of a batch.
type batchSize struct{ values, characters int }

func sizeOf(sets ...ObservedRecord) (size batchSize) {
	for _, set := range sets {
		size.values += max(1, len(set.Values))
		for _, value := range set.Values {
			size.characters += len(value)
		}
	}
	return size
}

func (s batchSize) plus(other batchSize) batchSize {
	return batchSize{s.values + other.values, s.characters + other.characters}
}

func (s batchSize) fits() bool {
	return s.values <= maxBatchValues && s.characters <= maxBatchCharacters
}

// inBatches splits changes that need not apply together.
func inBatches(changes []types.Change) (batches [][]types.Change) {
	var filled batchSize
	for _, change := range changes {
		size := sizeOf(observeRecord(*change.ResourceRecordSet))
		if filled = filled.plus(size); len(batches) == 0 || !filled.fits() {
			batches, filled = append(batches, nil), size
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], change)
	}
	return batches
}
