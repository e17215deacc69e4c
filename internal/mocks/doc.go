// Package mocks holds generated gomock doubles of the SDK's clients and of
// Scope, for tests about the order of calls.
package mocks

//go:generate go run github.com/golang/mock/mockgen@v1.6.0 -source ../awsapi/interfaces.go -destination aws.go -package mocks -write_package_comment=false
//go:generate go run github.com/golang/mock/mockgen@v1.6.0 -source ../../scope/scope.go -destination scope.go -package mocks -write_package_comment=false
