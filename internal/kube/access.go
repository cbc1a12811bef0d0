package kube

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
)

// MayCordon asks the cluster whether this user may cordon nodes. A refusal is a Permission error.
func (c *Client) MayCordon(ctx context.Context) error {
	allowed, err := c.may(ctx, authorizationv1.ResourceAttributes{Verb: "patch", Resource: "nodes"})
	if err != nil || allowed {
		return err
	}
	return errorf(cloud.Permission, "this Kubernetes user may not cordon nodes (patch nodes)")
}

// MayEvict asks the cluster whether this user may evict pods in all of these
// namespaces. A refusal is a Permission error that names those denied.
func (c *Client) MayEvict(ctx context.Context, namespaces []string) error {
	if len(namespaces) == 0 {
		return nil
	}
	eviction := func(namespace string) authorizationv1.ResourceAttributes {
		return authorizationv1.ResourceAttributes{Verb: "create", Resource: "pods", Subresource: "eviction", Namespace: namespace}
	}
	if everywhere, err := c.may(ctx, eviction("")); err != nil || everywhere {
		return err
	}

	namespaces = slices.Compact(slices.Sorted(slices.Values(namespaces)))
	allowed := make([]bool, len(namespaces))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sideBySide)
	for i, namespace := range namespaces {
		group.Go(func() (err error) {
			allowed[i], err = c.may(ctx, eviction(namespace))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var denied []string
	for i, namespace := range namespaces {
		if !allowed[i] {
			denied = append(denied, namespace)
		}
	}
	if denied == nil {
		return nil
	}
	return errorf(cloud.Permission, "this Kubernetes user may not evict pods in %s (create pods/eviction)", pool.Few(denied))
}

func (c *Client) may(ctx context.Context, action authorizationv1.ResourceAttributes) (bool, error) {
	question := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &action}}
	var answer authorizationv1.SelfSubjectAccessReview
	err := send(ctx, c.authorization.Post().Resource("selfsubjectaccessreviews").Body(question).MaxRetries(listRetries), &answer)
	return answer.Status.Allowed, c.explain(ctx, "check permissions", err)
}
