package awstest

import (
	"cmp"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// volumeOptimizing is how long a modification keeps the next one out. On AWS it takes from minutes to hours.
const volumeOptimizing = 5 * time.Minute

func (a *account) modifyVolume(in *ec2.ModifyVolumeInput) (*ec2.ModifyVolumeOutput, error) {
	v, err := a.volumes.change(val(in.VolumeId))
	switch {
	case err != nil:
		return nil, err
	case a.db.Now().Before(v.optimized):
		return nil, refuse("IncorrectModificationState", "Cannot create another modification for volume '%s', as it is in the state OPTIMIZING", v.id)
	case valOr(in.Size, v.size) < v.size:
		return nil, invalidValue("New size cannot be smaller than existing size")
	}
	to := types.EbsBlockDevice{VolumeType: cmp.Or(in.VolumeType, v.kind), VolumeSize: in.Size, Iops: in.Iops, Throughput: in.Throughput}
	if to.VolumeType == v.kind {
		to.Iops, to.Throughput = cmp.Or(to.Iops, optional(v.iops)), cmp.Or(to.Throughput, optional(v.throughput))
	}
	d, err := planDisk(v.device, types.EbsBlockDevice{VolumeSize: ptr(v.size)}, to)
	if err != nil {
		return nil, err
	}
	v.kind, v.size, v.iops, v.throughput, v.optimized = d.kind, d.size, d.iops, d.throughput, a.db.Now().Add(volumeOptimizing)
	return &ec2.ModifyVolumeOutput{VolumeModification: &types.VolumeModification{
		VolumeId: ptr(v.id), ModificationState: types.VolumeModificationStateModifying, TargetSize: ptr(v.size), TargetVolumeType: v.kind,
	}}, nil
}
