package cce

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
)

type upgradeSpec struct {
	PoolID         string   `json:"nodePoolID"`
	NodeIDs        []string `json:"nodeIDs"`
	MaxUnavailable int      `json:"maxUnavailable"`
	Force          bool     `json:"force"`
}

func (a *adapter) upgrade(ctx context.Context, ref pool.Ref, w pool.Write) (cloud.Receipt, error) {
	spec := upgradeSpec{PoolID: ref.ID, NodeIDs: w.TargetIDs(), MaxUnavailable: 1}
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

// checkUpgrade follows the job. Without one, only a node that is being reset,
// or that was outdated and no longer is, shows that the upgrade has begun.
func (a *adapter) checkUpgrade(ctx context.Context, ref pool.Ref, w pool.Write, receipt cloud.Receipt) (cloud.Progress, error) {
	j, err := a.readJob(ctx, receipt.Task)
	if err != nil {
		return unseen, err
	}
	if j.phase == "Failed" {
		return cloud.Failedf("%s", j.reason), nil
	}
	p, nodes, err := a.readPoolAndNodes(ctx, ref)
	if err != nil {
		return unseen, err
	}
	var resetting, awaited []string
	renewed := 0
	for _, n := range nodes {
		m := n.machine(p.document.Get(template + "os").Str)
		i := slices.IndexFunc(w.Targets, m.Same)
		switch {
		case i < 0:
		case j.phase == "Success" && n.phase == "Error":
			return cloud.Failedf("CCE could not reinstall %s", n.name), nil
		case n.phase == "Upgrading":
			resetting = append(resetting, n.name)
		case m.Outdated != "" || n.phase != phaseActive:
			awaited = append(awaited, n.name)
		case w.Targets[i].Outdated != "":
			renewed++
		}
	}
	switch {
	case resetting != nil:
		return cloud.Workingf("CCE is reinstalling %s", pool.Few(resetting)), nil
	case awaited == nil && (j.phase == "Success" || receipt.Task == "" && renewed > 0):
		return done, nil
	case receipt.Task != "" || renewed > 0:
		return cloud.Workingf("waiting for %s", cmp.Or(pool.Few(awaited), "CCE's job to end")), nil
	}
	return unseen, nil
}
