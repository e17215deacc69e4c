package throttle_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/awsinfra/awsinfra/throttle"
)

func Example() {
	// Give one limiter to every Service of an account and region, with WithLimiter.
	limiter := throttle.New(throttle.WithBucket("ec2:RunInstances", throttle.Bucket{Burst: 2, Refill: 0.01}))

	for _, machine := range []string{"a", "b", "c"} {
		retryAfter, err := limiter.Try(context.Background(), "ec2:RunInstances", machine, time.Second)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(machine, "may launch:", retryAfter == 0)
	}
	// Output:
	// a may launch: true
	// b may launch: true
	// c may launch: false
}
