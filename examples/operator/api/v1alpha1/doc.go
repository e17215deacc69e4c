// Package v1alpha1 holds the operator's two custom resources, [Cluster] and [Machine].
//
// +kubebuilder:object:generate=true
// +groupName=awsinfra.example.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
)

// Group is the API group of the resources.
const Group = "awsinfra.example.com"

// NewScheme returns a scheme with this package's kinds and Kubernetes' own.
func NewScheme() (*runtime.Scheme, error) {
	scheme, version := runtime.NewScheme(), schema.GroupVersion{Group: Group, Version: "v1alpha1"}
	scheme.AddKnownTypes(version, &Cluster{}, &ClusterList{}, &Machine{}, &MachineList{})
	metav1.AddToGroupVersion(scheme, version)
	return scheme, clientgoscheme.AddToScheme(scheme)
}
