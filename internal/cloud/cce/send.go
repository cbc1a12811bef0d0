package cce

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
)

// mark is the pool just before a write, kept in the receipt.
type mark struct {
	Target  *int  `json:"target,omitempty"`
	Current *int  `json:"current,omitempty"`
	Fault   fault `json:"fault,omitzero"`
}

func (p *nodePool) mark() string { return string(pool.ValueOf(mark{p.target, p.current, p.fault()})) }

func markOf(receipt cloud.Receipt) mark {
	before, _ := pool.As[mark](pool.Value(receipt.Mark))
	return before
}

// envelope is the form of a request about a pool.
type envelope[Spec any] struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Spec       Spec   `json:"spec"`
}

func poolBody[Spec any](spec Spec) []byte {
	return []byte(pool.ValueOf(envelope[Spec]{"NodePool", "v3", spec}))
}

func nothingToSend() (cloud.Receipt, error) {
	return cloud.Receipt{Accepted: true, At: time.Now()}, nil
}

func (a *adapter) Send(ctx context.Context, ref pool.Ref, w pool.Write) (cloud.Receipt, error) {
	w.Secrets = a.encodeSecrets(w.Secrets)
	if ref.ID == defaultPool && w.Verb != pool.Remove {
		return cloud.Receipt{}, cloud.Errorf(cloud.Unsupported, "cannot %s DefaultPool", w.Verb)
	}
	switch w.Verb {
	case pool.Resize:
		return a.resize(ctx, ref, w)
	case pool.Update:
		return a.update(ctx, ref, w)
	case pool.Remove:
		return a.remove(ctx, ref, w)
	case pool.Create:
		return a.create(ctx, ref, w)
	case pool.Upgrade:
		return a.upgrade(ctx, ref, w)
	case pool.Delete:
		receipt, reply, err := a.write(ctx, call{method: http.MethodDelete, path: inPool(ref)})
		receipt.Task = reply.Get("status.jobId").Str
		return receipt, err
	}
	return cloud.Receipt{}, cloud.Errorf(cloud.Unsupported, "poolctl cannot %s on CCE", w.Verb)
}

func onlyTarget(w pool.Write) (pool.Machine, error) {
	if len(w.Targets) != 1 {
		return pool.Machine{}, cloud.Errorf(cloud.Invalid, "CCE deletes exactly one node a request, not %d", len(w.Targets))
	}
	return w.Targets[0], nil
}

func (a *adapter) remove(ctx context.Context, ref pool.Ref, w pool.Write) (cloud.Receipt, error) {
	target, err := onlyTarget(w)
	if err != nil {
		return cloud.Receipt{}, err
	}
	n, err := a.readNode(ctx, ref, target.ID)
	switch {
	case cloud.KindOf(err) == cloud.NotFound || err == nil && n.state() == pool.MachineDeleting:
		return nothingToSend()
	case err != nil:
		return cloud.Receipt{}, err
	case n.poolID != ref.ID:
		return cloud.Receipt{}, cloud.Errorf(cloud.Invalid, "%s is not in this pool", target.Label())
	case n.prepaid:
		return cloud.Receipt{}, cloud.Errorf(cloud.Unsupported, "%s: %s", target.Label(), mustUnsubscribe)
	}
	c, before := call{method: http.MethodDelete, path: inCluster(ref, "nodes", n.id)}, ""
	if w.Replace {
		c.query = url.Values{"nodepoolScaleDown": {"NoScaleDown"}}
	}
	if a.otc {
		p, err := a.readPool(ctx, ref)
		if err != nil {
			return cloud.Receipt{}, err
		}
		before = p.mark()
	}
	receipt, reply, err := a.write(ctx, c)
	receipt.Task, receipt.Mark = reply.Get("status.jobID").Str, before
	return receipt, err
}

type upgradeSpec struct {
	PoolID         string   `json:"nodePoolID"`
	NodeIDs        []string `json:"nodeIDs"`
	MaxUnavailable int      `json:"maxUnavailable"`
	Force          bool     `json:"force"`
}

func (a *adapter) upgrade(ctx context.Context, ref pool.Ref, w pool.Write) (cloud.Receipt, error) {
	spec := upgradeSpec{PoolID: ref.ID, MaxUnavailable: 1}
	for _, target := range w.Targets {
		spec.NodeIDs = append(spec.NodeIDs, target.ID)
	}
	if len(spec.NodeIDs) == 0 {
		return cloud.Receipt{}, cloud.Errorf(cloud.Invalid, "no node is named")
	}
	if w.Version != "" {
		cluster, err := a.read(ctx, call{path: inCluster(ref)}, "spec.version")
		if err != nil {
			return cloud.Receipt{}, err
		}
		if version := cluster.Get("spec.version").Str; minorVersion(version) != minorVersion(w.Version) {
			return cloud.Receipt{}, cloud.Errorf(cloud.Invalid, "CCE upgrades nodes only to their cluster's version, %s", version)
		}
	}
	receipt, reply, err := a.write(ctx, call{method: http.MethodPost, path: inPool(ref, "operation", "upgrade"), body: poolBody(spec)})
	receipt.Task = cmp.Or(reply.Get("jobid").Str, reply.Get("jobID").Str)
	return receipt, err
}

// minorVersion turns v1.31.4-r0 into 1.31.
func minorVersion(version string) string {
	parts := strings.FieldsFunc(version, func(r rune) bool { return r < '0' || r > '9' })
	return strings.Join(parts[:min(len(parts), 2)], ".")
}
