package awstest_test

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/awsinfra/awsinfra/awstest"
)

// repeat measures a call, without letting the record of calls grow.
func repeat(b *testing.B, s *scene, call func() error) {
	b.ReportAllocs()
	for b.Loop() {
		if err := call(); err != nil {
			b.Fatal(err)
		}
		s.ResetCalls()
	}
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		awstest.New()
	}
}

func BenchmarkRead(b *testing.B) {
	s := newScene(b)
	in := &ec2.DescribeSubnetsInput{Filters: filter("vpc-id", *s.vpc)}
	repeat(b, s, func() error { return errorOf(s.ec2.DescribeSubnets(s.ctx, in)) })
}

func BenchmarkWrite(b *testing.B) {
	s := newScene(b)
	in := &ec2.ModifyVpcAttributeInput{VpcId: s.vpc, EnableDnsSupport: on}
	repeat(b, s, func() error { return errorOf(s.ec2.ModifyVpcAttribute(s.ctx, in)) })
}

func BenchmarkFindOneInstanceByTag(b *testing.B) {
	for _, size := range []int{1000, 10000} {
		b.Run(fmt.Sprint("among ", size), func(b *testing.B) {
			s := newScene(b)
			for i := range size {
				in := s.launchInput()
				in.TagSpecifications = tagged("instance", "name", fmt.Sprint(i))
				s.launch(in)
			}
			in := &ec2.DescribeInstancesInput{Filters: filter("tag:name", "7")}
			repeat(b, s, func() error { return errorOf(s.ec2.DescribeInstances(s.ctx, in)) })
		})
	}
}
