package ack

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
)

// task is ACK's record of one piece of work. The zero task is one that is not known.
type task struct {
	ID      string `json:"task_id"`
	Type    string `json:"task_type"`
	State   string `json:"state"`
	Created string `json:"created"`
	Error   struct{ Code, Message string }
	Target  struct{ ID string }
}

func (t task) key() string { return t.ID }

func (t task) succeeded() bool { return t.State == "success" }

func (t task) failed() bool { return t.State == "fail" || t.State == "failed" || t.State == "canceled" }

// unfinished includes states that are not known, since they prove no end.
func (t task) unfinished() bool { return t.ID != "" && !t.succeeded() && !t.failed() }

func (t task) kind() cloud.Kind {
	// A task often wraps the code that ECS gave in its message.
	if kind := kindOf(t.Error.Code + " " + t.Error.Message); kind == cloud.SoldOut || kind == cloud.Quota {
		return kind
	}
	return cloud.Other
}

func (t task) reason() string {
	reason := cmp.Or(t.Error.Message, "task "+t.ID+" ended as "+t.State)
	if t.Error.Code != "" {
		reason += " (" + t.Error.Code + ")"
	}
	return pool.Clean(reason)
}

func (a *adapter) readTask(ctx context.Context, id string) (task, error) {
	return read[task](ctx, a, get("DescribeTaskInfo", "/tasks/"+escape(id), nil))
}

// history searches a cluster's tasks, which it lists at most once.
type history struct {
	*adapter
	cluster pool.Ref
	listed  bool
	tasks   []task // newest first
	err     error
}

func (a *adapter) history(cluster pool.Ref) *history { return &history{adapter: a, cluster: cluster} }

// latest returns the pool's newest task of those wanted, or nil. Finding whose
// a task is takes a request, so only so many are looked at.
func (h *history) latest(ctx context.Context, poolID string, wanted func(task) bool) (*task, error) {
	const depth = 25
	if !h.listed {
		h.listed = true
		h.tasks, h.err = list[task](ctx, h.adapter, taskPages, get("DescribeClusterTasks", clusterPath(h.cluster)+"/tasks", url.Values{}))
		slices.SortStableFunc(h.tasks, func(a, b task) int { return parseTime(b.Created).Compare(parseTime(a.Created)) })
	}
	candidates := slices.DeleteFunc(slices.Clone(h.tasks), func(t task) bool { return !wanted(t) })
	for _, t := range candidates[:min(len(candidates), depth)] {
		if h.err != nil {
			break
		}
		owner, known := h.owners.Load(t.ID)
		if !known {
			var detail task
			if detail, h.err = h.readTask(ctx, t.ID); h.err != nil {
				break
			}
			owner = detail.Target.ID
			h.owners.Store(t.ID, owner)
		}
		if owner == poolID {
			return &t, nil
		}
	}
	return nil, h.err
}

func (h *history) lastFault(ctx context.Context, poolID string) (*task, error) {
	return h.latest(ctx, poolID, func(t task) bool { return t.failed() && t.Error.Code+t.Error.Message != "" })
}

func (h *history) lastUpgrade(ctx context.Context, poolID string) (*task, error) {
	return h.latest(ctx, poolID, func(t task) bool { return strings.Contains(strings.ToLower(t.Type), "upgrade") })
}

// parseTime gives the zero time for what it cannot read.
func parseTime(text string) time.Time {
	t, _ := time.Parse(time.RFC3339, text)
	return t.UTC()
}
