package kubesim

import (
	"net/http"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (c *Cluster) readLease(r *http.Request) (*coordinationv1.Lease, error) {
	lease := &coordinationv1.Lease{}
	if err := c.decode(r, lease); err != nil {
		return nil, err
	}
	lease.Namespace = r.PathValue("namespace")
	if problems := validation.ValidateObjectMeta(&lease.ObjectMeta, true, validation.NameIsDNSSubdomain, field.NewPath("metadata")); len(problems) > 0 {
		return nil, apierrors.NewInvalid(c.leases.kind.GroupKind(), lease.Name, problems)
	}
	return lease, nil
}

func (c *Cluster) createLease(r *http.Request) (runtime.Object, error) {
	lease, err := c.readLease(r)
	if err != nil {
		return nil, err
	}
	if c.leases.items[keyOf(lease)] != nil {
		return nil, apierrors.NewAlreadyExists(c.leases.resource, lease.Name)
	}
	c.leases.put(lease)
	return lease, nil
}

func (c *Cluster) updateLease(r *http.Request) (runtime.Object, error) {
	lease, err := c.readLease(r)
	if err != nil {
		return nil, err
	}
	// Unlike most kinds, a lease that is missing is created by an update.
	if stored := c.leases.items[keyOf(lease)]; stored != nil {
		if err := c.leases.require(stored, &metav1.Preconditions{ResourceVersion: &lease.ResourceVersion}); err != nil {
			return nil, err
		}
		lease.UID, lease.CreationTimestamp = stored.UID, stored.CreationTimestamp
	}
	c.leases.put(lease)
	return lease, nil
}

func (c *Cluster) deleteLease(r *http.Request) (runtime.Object, error) {
	var options metav1.DeleteOptions
	if err := c.decode(r, &options); err != nil {
		return nil, err
	}
	stored, err := c.leases.get(pathKey(r))
	if err != nil {
		return nil, err
	}
	if err := c.leases.require(stored, options.Preconditions); err != nil {
		return nil, err
	}
	c.leases.remove(keyOf(stored))
	return statusOf(nil), nil
}
