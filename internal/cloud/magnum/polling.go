package magnum

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"example.com/poolctl/internal/cloud"
)

// Magnum learns how changes go in passes over the clusters that are in progress.
// A pass records each group and then the cluster. If a change lands between the
// two, the cluster is recorded as at rest, and no pass comes to see the change end.

// midPass reports whether a pass has found every group at rest and has yet to record the cluster.
func (a *adapter) midPass(ctx context.Context, c cluster) bool {
	if c.driver() != heat || !c.Status.inProgress() {
		return false // the other drivers have reasons of their own to keep a cluster in progress
	}
	groups, err := list[group](ctx, a.api, groupsPath(c.UUID), "nodegroups")
	return err == nil && !slices.ContainsFunc(groups, func(g group) bool { return g.Status.inProgress() })
}

// stalled reports whether the group waits for a pass that will not come.
// Every resize looks so for a moment, until the conductor has recorded the cluster too.
func (s state) stalled() bool {
	atRest := s.cluster.Status.complete() || s.cluster.Status.failed()
	return atRest && (s.group.Status.inProgress() || s.overwritten())
}

// overwritten reports whether a late pass has put the previous status over that of a resize.
func (s state) overwritten() bool {
	found := s.byAddress()
	return s.group.Status.complete() && found.whole && s.group.Count != nil && *s.group.Count != len(found.machines)
}

// wakeRequest is a PATCH of nothing, which puts the cluster in progress all the same.
func (s state) wakeRequest() (request, error) {
	switch {
	case !s.stalled():
		return request{}, nil
	case s.cluster.driver() != heat || s.group.Status.dropsUpdates():
		// The other drivers act on any PATCH, and another group is not ours to touch.
		return request{}, cloud.Errorf(cloud.Unsupported, "Magnum will look again when any other group of the cluster is changed")
	}
	return request{http.MethodPatch, groupPath(s.cluster.UUID, s.group.UUID), json.RawMessage("[]")}, nil
}
