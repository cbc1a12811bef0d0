package kube

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
)

// LeaseNamespace holds the announcements. Every cluster has it.
const LeaseNamespace = "kube-system"

const (
	leaseLifetime = time.Minute
	leaseRenewal  = leaseLifetime / 4
	// leaseLitter is how long after expiring a lease is cleared away by someone else.
	leaseLitter     = time.Hour
	withdrawTimeout = 3 * time.Second

	managedBy           = "app.kubernetes.io/managed-by"
	poolAnnotation      = "poolctl/pool"
	operationAnnotation = "poolctl/operation"
	whatAnnotation      = "poolctl/what"
)

// Announce tells other users of the cluster about an operation, until withdraw
// is called or ctx ends. If the process dies, the announcement expires in a minute.
func (c *Client) Announce(ctx context.Context, a Announcement) (withdraw func(), err error) {
	if a.Since.IsZero() {
		a.Since = time.Now()
	}
	if err := c.publish(ctx, a); err != nil {
		return func() {}, c.explain(ctx, "announce the operation", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		c.clearLitter(ctx)
		for cloud.Sleep(ctx, leaseRenewal) {
			_ = c.publish(ctx, a) // advisory: the next renewal tries again
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTimeout)
		defer cancel()
		c.deleteLease(ctx, a.leaseName())
	})
	return func() {
		cancel()
		renewing.Wait()
	}, nil
}

// Announcements lists the operations that are under way, oldest first.
func (c *Client) Announcements(ctx context.Context) ([]Announcement, error) {
	leases, err := c.leases(ctx)
	var current []Announcement
	for _, lease := range leases {
		if lease.Spec.HolderIdentity == nil || lease.Spec.AcquireTime == nil || time.Now().After(expiry(lease)) {
			continue
		}
		current = append(current, Announcement{
			Pool:      pool.Clean(lease.Annotations[poolAnnotation]),
			Operation: pool.Clean(lease.Annotations[operationAnnotation]),
			What:      pool.Clean(lease.Annotations[whatAnnotation]),
			Who:       pool.Clean(*lease.Spec.HolderIdentity),
			Since:     lease.Spec.AcquireTime.Time,
		})
	}
	slices.SortStableFunc(current, func(a, b Announcement) int { return a.Since.Compare(b.Since) })
	return current, c.explain(ctx, "list announcements", err)
}

func (a Announcement) leaseName() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", a.Who, a.Operation, a.Pool))
	return fmt.Sprintf("poolctl-%x", sum[:10])
}

// publish creates the lease, or renews it if it is there.
func (c *Client) publish(ctx context.Context, a Announcement) error {
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   LeaseNamespace,
			Name:        a.leaseName(),
			Labels:      map[string]string{managedBy: "poolctl"},
			Annotations: map[string]string{poolAnnotation: a.Pool, operationAnnotation: a.Operation, whatAnnotation: a.What},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity:       &a.Who,
			LeaseDurationSeconds: new(int32(leaseLifetime.Seconds())),
			AcquireTime:          new(metav1.NewMicroTime(a.Since)),
			RenewTime:            new(metav1.NowMicro()),
		},
	}
	err := send(ctx, onLeases(c.coordination.Post()).Body(lease), nil)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	var existing coordinationv1.Lease
	if err := send(ctx, onLeases(c.coordination.Get()).Name(lease.Name), &existing); err != nil {
		return err
	}
	lease.ResourceVersion = existing.ResourceVersion
	return send(ctx, onLeases(c.coordination.Put()).Name(lease.Name).Body(lease), nil)
}

// clearLitter deletes the leases of runners that died long ago.
func (c *Client) clearLitter(ctx context.Context) {
	leases, _ := c.leases(ctx)
	for _, lease := range leases {
		if lease.Annotations[operationAnnotation] != "" && time.Since(expiry(lease)) > leaseLitter {
			c.deleteLease(ctx, lease.Name)
		}
	}
}

// deleteLease may fail unnoticed: the lease expires all the same.
func (c *Client) deleteLease(ctx context.Context, name string) {
	_ = send(ctx, onLeases(c.coordination.Delete()).Name(name), nil)
}

func (c *Client) leases(ctx context.Context) ([]coordinationv1.Lease, error) {
	ours := query{api: c.coordination, namespace: LeaseNamespace, resource: "leases", labels: managedBy + "=poolctl"}
	leases, _, err := list(ctx, ours, func(page *coordinationv1.LeaseList) []coordinationv1.Lease { return page.Items })
	return leases, err
}

func onLeases(request *rest.Request) *rest.Request {
	return request.Namespace(LeaseNamespace).Resource("leases").MaxRetries(0)
}

func expiry(lease coordinationv1.Lease) time.Time {
	if lease.Spec.RenewTime == nil || lease.Spec.LeaseDurationSeconds == nil {
		return time.Time{}
	}
	return lease.Spec.RenewTime.Add(time.Duration(*lease.Spec.LeaseDurationSeconds) * time.Second)
}
