package kube

import (
	"context"

	"example.com/poolctl/internal/workload"
)

// RequestEviction sends the one request that a drain sends for a pod.
func (c *Client) RequestEviction(ctx context.Context, namespace, name, uid string) error {
	d := &drain{client: c, slots: make(chan struct{}, 1)}
	return d.requestEviction(ctx, workload.PodRef{Namespace: namespace, Name: name, UID: uid})
}
