// Package workload is what runs on a cluster, reduced to what a drain needs.
// It is plain data: package kube fills it in and package fit reasons about it.
package workload

import (
	"time"

	"example.com/poolctl/internal/pool"
)

// PodRef names a pod; the UID tells it from a successor.
type PodRef struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
}

func (r PodRef) String() string { return r.Namespace + "/" + r.Name }

// Pod is one pod.
type Pod struct {
	PodRef
	Node string // empty while it is unscheduled
	// Owner is its controller, as Kind/name; empty for a bare pod.
	Owner string
	// Status is the word that kubectl would show: Running, Pending, Terminating.
	Status   string
	Ready    bool
	Created  time.Time
	Requests pool.Resources
}

// Snapshot is a cluster at one moment.
type Snapshot struct {
	Nodes []pool.Node
	Pods  []Pod
}
