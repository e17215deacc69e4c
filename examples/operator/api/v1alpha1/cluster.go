package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/scope"
)

// Cluster is a network with its security groups and load balancers.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=awsinfra
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=VPC,type=string,JSONPath=`.status.vpcID`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   ClusterSpec   `json:"spec"`
	Status ClusterStatus `json:"status,omitzero"`
}

// ClusterSpec is the library's spec, and how to own and delete what it describes.
//
// +kubebuilder:validation:XValidation:rule="(has(self.ownerID) ? self.ownerID : \"\") == (has(oldSelf.ownerID) ? oldSelf.ownerID : \"\")",message="ownerID is immutable"
// +kubebuilder:validation:XValidation:rule="!has(self.machines) || self.machines.all(m, !has(m.userData))",message="userData is not allowed: use a Machine with a userDataSecret"
// +kubebuilder:validation:XValidation:rule="!has(self.scalingGroups) || self.scalingGroups.all(g, !has(g.userData))",message="userData is not allowed in a scaling group, as whoever reads the Cluster would see it"
type ClusterSpec struct {
	cluster.Spec `json:",inline"`

	// OwnerID tells this cluster from those of the same namespace and name that
	// other API servers keep in the same AWS account and region.
	// +kubebuilder:validation:MaxLength=253
	OwnerID string `json:"ownerID,omitempty"`
	// Deletion tunes what deleting the cluster removes.
	Deletion cluster.DeleteOptions `json:"deletion,omitzero"`
}

// ClusterStatus is what the operator knows of a cluster.
type ClusterStatus struct {
	Status `json:",inline"`

	// Provisioned reports that the cluster has been ready, so machines may be launched.
	Provisioned bool   `json:"provisioned,omitempty"`
	VPCID       string `json:"vpcID,omitempty"`
}

// ClusterList is a list of clusters.
//
// +kubebuilder:object:root=true
type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Cluster `json:"items"`
}

// Owner is whose the cluster's resources are. It leaves out the UID, which a move changes.
func (c *Cluster) Owner() scope.Owner {
	return scope.Owner{Namespace: c.Namespace, Name: c.Name, ID: c.Spec.OwnerID}
}

// CommonStatus implements [Object].
func (c *Cluster) CommonStatus() *Status { return &c.Status.Status }

// Summarize implements [Object].
func (c *Cluster) Summarize() {
	c.Status.Provisioned = c.Status.Provisioned || meta.IsStatusConditionTrue(c.Status.Conditions, Ready)
	c.Status.VPCID = cluster.Outputs(c.Status.AWS).Network.VPCID
}

// Pin implements [Object].
func (c *Cluster) Pin(status scope.Status) bool { return c.Spec.Pin(status) }
