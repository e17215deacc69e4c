// Package awsinfra makes AWS match a spec and then leaves it alone.
package awsinfra
