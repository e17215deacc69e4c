package tags

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsinfra/awsinfra/internal/sorted"
)

// FromEC2 turns EC2's list of tags into a map.
func FromEC2(list []types.Tag) map[string]string {
	all := make(map[string]string, len(list))
	for _, tag := range list {
		all[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return all
}

// ToEC2 sorts tags by key, since a request with a client token must be the same every time.
func ToEC2(all map[string]string) []types.Tag {
	list := make([]types.Tag, 0, len(all))
	for _, key := range sorted.Keys(all) {
		list = append(list, types.Tag{Key: aws.String(key), Value: aws.String(all[key])})
	}
	return list
}

// OnCreate tags resources of the given types in their create call.
func OnCreate(all map[string]string, resources ...types.ResourceType) []types.TagSpecification {
	specs := make([]types.TagSpecification, len(resources))
	for i, resource := range resources {
		specs[i] = types.TagSpecification{ResourceType: resource, Tags: ToEC2(all)}
	}
	return specs
}
