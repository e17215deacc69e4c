// Package move hands a cluster and its machines from one API server to another.
//
// It never calls AWS and copies no status: the other operator finds everything
// by its tags, and the pins in the specs say what must not be made again.
package move

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/awsinfra/awsinfra/examples/operator/api/v1alpha1"
	"github.com/awsinfra/awsinfra/examples/operator/controller"
)

const (
	// pausedByMove is the value of a pause that the move lifts. Anyone else's pause moves along.
	pausedByMove = "move"
	// originAnnotation holds the original's UID, and so tells a copy from a namesake.
	originAnnotation = v1alpha1.Group + "/moved-from"
	pollInterval     = 100 * time.Millisecond
)

// Cluster moves the cluster that key names, with its machines and their user
// data. The source's operator must be running, to acknowledge the pause.
//
// At no time are both sides active, and wherever it stops, running it again finishes it.
func Cluster(ctx context.Context, from, to client.Client, key client.ObjectKey) error {
	m := mover{from: from, to: to, key: key}
	originals, err := find(ctx, from, key)
	if err != nil {
		return fmt.Errorf("reading the source: %w", err)
	}
	if len(originals) > 0 {
		if err := m.handOver(ctx, originals); err != nil {
			return err
		}
	}
	copies, err := find(ctx, to, key)
	if err != nil {
		return fmt.Errorf("reading the target: %w", err)
	}
	if len(copies) == 0 {
		return fmt.Errorf("cluster %s is on neither server", key)
	}
	return each(ctx, "resuming", copies, m.resume)
}

type mover struct {
	from, to client.Client
	key      client.ObjectKey
}

// find returns a cluster and then its machines, or nothing if there is no such cluster.
func find(ctx context.Context, server client.Client, key client.ObjectKey) ([]v1alpha1.Object, error) {
	var c v1alpha1.Cluster
	if err := server.Get(ctx, key, &c); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	var list v1alpha1.MachineList
	if err := server.List(ctx, &list, client.InNamespace(key.Namespace)); err != nil {
		return nil, err
	}
	objects := []v1alpha1.Object{&c}
	for _, machine := range list.Of(key.Name) {
		objects = append(objects, &machine)
	}
	return objects, nil
}

func each(ctx context.Context, doing string, objects []v1alpha1.Object, do func(context.Context, v1alpha1.Object) error) error {
	for _, obj := range objects {
		if err := do(ctx, obj); err != nil {
			return fmt.Errorf("%s %s: %w", doing, obj.GetName(), err)
		}
	}
	return nil
}

func (m mover) handOver(ctx context.Context, originals []v1alpha1.Object) error {
	if err := each(ctx, "checking", originals, m.check); err != nil {
		return err
	}
	originals, err := m.pauseAll(ctx)
	if err != nil || len(originals) == 0 {
		return err
	}
	if err := each(ctx, "copying", originals, m.copy); err != nil {
		return err
	}
	// The cluster goes last, as its absence tells a later run that only the resume is left.
	return each(ctx, "removing", append(originals[1:], originals[0]), m.remove)
}

// pauseAll returns the objects once the operator has let go of every one. It
// lists them afresh each time, since a last pass may pin a spec and machines may be added.
func (m mover) pauseAll(ctx context.Context) (objects []v1alpha1.Object, err error) {
	source := controller.Store{Client: m.from, Live: m.from}
	err = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (done bool, err error) {
		if objects, err = find(ctx, m.from, m.key); err != nil {
			return false, err
		}
		done = true
		err = each(ctx, "annotating", objects, func(ctx context.Context, obj v1alpha1.Object) error {
			done = done && v1alpha1.IsPaused(obj) && acknowledged(obj)
			if v1alpha1.IsPaused(obj) {
				return nil
			}
			return source.Edit(ctx, obj, func(live v1alpha1.Object) {
				live.SetAnnotations(with(live.GetAnnotations(), v1alpha1.PausedAnnotation, pausedByMove))
			})
		})
		return done, err
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for the source's operator to pause: %w", err)
	}
	return objects, nil
}

// acknowledged reports that the operator has paused obj, and has nothing more to write to it.
func acknowledged(obj v1alpha1.Object) bool {
	paused := meta.FindStatusCondition(obj.CommonStatus().Conditions, v1alpha1.Paused)
	return paused != nil && paused.ObservedGeneration == obj.GetGeneration()
}

// check refuses an object that cannot be moved.
func (m mover) check(ctx context.Context, original v1alpha1.Object) error {
	if _, err := m.earlierCopy(ctx, original); err != nil {
		return err
	}
	_, err := m.secretToCopy(ctx, original)
	return err
}

// earlierCopy returns the copy that an earlier run made, or nil.
func (m mover) earlierCopy(ctx context.Context, original v1alpha1.Object) (v1alpha1.Object, error) {
	found := reflect.New(reflect.TypeOf(original).Elem()).Interface().(v1alpha1.Object)
	err := m.to.Get(ctx, client.ObjectKeyFromObject(original), found)
	// Once an earlier run has deleted it, only others' finalizers can hold it.
	deleting := original.GetDeletionTimestamp() != nil && (err != nil || controllerutil.ContainsFinalizer(original, v1alpha1.Finalizer))
	switch {
	case client.IgnoreNotFound(err) != nil:
		return nil, err
	case deleting:
		return nil, errors.New("it is being deleted; let that finish, unpaused")
	case err != nil:
		return nil, nil
	case found.GetAnnotations()[originAnnotation] != string(original.GetUID()):
		return nil, errors.New("the target has another object of this name")
	}
	return found, nil
}

// secretToCopy returns the user data that the target lacks, or nil.
func (m mover) secretToCopy(ctx context.Context, original v1alpha1.Object) (*corev1.Secret, error) {
	machine, ok := original.(*v1alpha1.Machine)
	if !ok || machine.Spec.UserDataSecret == nil {
		return nil, nil
	}
	key := client.ObjectKey{Namespace: machine.Namespace, Name: machine.Spec.UserDataSecret.Name}
	var ours, theirs corev1.Secret
	if err := m.from.Get(ctx, key, &ours); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	err := m.to.Get(ctx, key, &theirs)
	if apierrors.IsNotFound(err) {
		ours.ObjectMeta = metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: ours.Labels}
		return &ours, nil
	}
	if err == nil && !maps.EqualFunc(ours.Data, theirs.Data, bytes.Equal) {
		err = fmt.Errorf("the target has another secret %s", key.Name)
	}
	return nil, err
}

func (m mover) copy(ctx context.Context, original v1alpha1.Object) error {
	earlier, err := m.earlierCopy(ctx, original)
	if err != nil {
		return err
	}
	secret, err := m.secretToCopy(ctx, original)
	if secret != nil {
		err = m.to.Create(ctx, secret)
	}
	if err != nil {
		return err
	}

	// Owner references are left behind, as they hold the source's UIDs.
	metadata := metav1.ObjectMeta{
		Namespace: original.GetNamespace(), Name: original.GetName(), Labels: original.GetLabels(),
		Annotations: with(original.GetAnnotations(), originAnnotation, string(original.GetUID())),
	}
	// The copy may own an instance from the start, so it must not vanish before its first pass.
	if controllerutil.ContainsFinalizer(original, v1alpha1.Finalizer) || earlier != nil && controllerutil.ContainsFinalizer(earlier, v1alpha1.Finalizer) {
		metadata.Finalizers = []string{v1alpha1.Finalizer}
	}
	var fresh v1alpha1.Object
	switch original := original.(type) {
	case *v1alpha1.Cluster:
		fresh = &v1alpha1.Cluster{ObjectMeta: metadata, Spec: original.Spec}
	case *v1alpha1.Machine:
		fresh = &v1alpha1.Machine{ObjectMeta: metadata, Spec: original.Spec}
	}
	if earlier == nil {
		return m.to.Create(ctx, fresh)
	}
	// The original may have been edited since. The copy's operator may be acknowledging its pause.
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := m.to.Get(ctx, client.ObjectKeyFromObject(earlier), earlier); err != nil {
			return err
		}
		fresh.SetResourceVersion(earlier.GetResourceVersion())
		return m.to.Update(ctx, fresh)
	})
}

// remove deletes an original and nothing in AWS, since it is paused and loses
// its finalizer first. Both writes fail if it has changed since it was copied.
func (m mover) remove(ctx context.Context, original v1alpha1.Object) error {
	if controllerutil.RemoveFinalizer(original, v1alpha1.Finalizer) {
		if err := m.from.Update(ctx, original); err != nil {
			return err
		}
	}
	return client.IgnoreNotFound(m.from.Delete(ctx, original, client.Preconditions{ResourceVersion: new(original.GetResourceVersion())}))
}

func (m mover) resume(ctx context.Context, obj v1alpha1.Object) error {
	return controller.Store{Client: m.to, Live: m.to}.Edit(ctx, obj, func(live v1alpha1.Object) {
		if annotations := live.GetAnnotations(); annotations[v1alpha1.PausedAnnotation] == pausedByMove {
			delete(annotations, v1alpha1.PausedAnnotation)
		}
	})
}

func with(annotations map[string]string, key, value string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, annotations)
	all[key] = value
	return all
}
