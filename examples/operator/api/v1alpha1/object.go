package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/awsinfra/awsinfra/scope"
)

const (
	// Finalizer keeps an object until what it has in AWS is deleted.
	Finalizer = Group + "/aws"
	// PausedAnnotation stops all work on an object, whatever its value. On a
	// cluster it stops its machines too.
	PausedAnnotation = Group + "/paused"
)

// The types of condition. All but Ready are present only while they are true.
const (
	// Ready reports that AWS matches the spec.
	Ready = "Ready"
	// Failed reports a fault that is not retried until the spec changes.
	Failed = "Failed"
	// Drifted lists differences from the spec that are left alone.
	Drifted = "Drifted"
	// Paused reports that the operator has seen the pause, and that no pass is running.
	Paused = "Paused"
)

// Object is a [Cluster] or a [Machine].
//
// +kubebuilder:object:generate=false
type Object interface {
	metav1.Object
	runtime.Object
	// CommonStatus points at the part of the status that both kinds have.
	CommonStatus() *Status
	// Summarize derives the rest of the status from that part.
	Summarize()
	// Pin copies into the spec what must outlive the status, and reports whether the spec changed.
	Pin(scope.Status) bool
}

// Status is what the statuses of both kinds have.
type Status struct {
	// AWS is the library's cache of what exists. It is rebuilt if it is lost.
	// +optional
	AWS scope.Status `json:"aws,omitzero"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// IsPaused reports whether obj itself has the [PausedAnnotation].
func IsPaused(obj metav1.Object) bool {
	_, paused := obj.GetAnnotations()[PausedAnnotation]
	return paused
}
