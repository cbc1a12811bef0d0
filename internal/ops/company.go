package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/poolctl/internal/kube"
	"example.com/poolctl/internal/plan"
	"example.com/poolctl/internal/pool"
)

// poolSeparator stands between the ids in the Lease of a cluster-wide drain.
const poolSeparator = ","

// addCompany tells a plan of whoever else is, or was, at work on its pools.
func (e *Engine) addCompany(p *plan.Plan, announced []kube.Announcement) {
	all, err := e.List(Filter{})
	if err != nil {
		e.log.Warn("planning without the other operations", "error", err) // the lock still keeps them apart
	}
	for _, other := range all {
		if other.State == Running && contend(*p, other.Plan) {
			p.TakesOver = append(p.TakesOver, other.ID)
			p.Needs = append(p.Needs, plan.Need{Kind: plan.TakeOver, Text: busy(other) + "; going ahead stops it first, and it can be resumed afterwards"})
		}
	}
	for _, other := range all {
		if other.Plan.Ref.Key() != p.Ref.Key() || p.Ref.ID == "" && other.Plan.Ref.Name != p.Ref.Name {
			continue
		}
		if other.Unsettled && other.FollowedBy == "" {
			warnUnsettled(p, other)
		}
		// Whoever consented then had looked into everything before it.
		if slices.ContainsFunc(other.Plan.Needs, func(n plan.Need) bool { return n.Kind == plan.Unsettled }) {
			break
		}
	}
	for _, a := range announced {
		ours := slices.ContainsFunc(all, func(o Operation) bool { return o.ID == a.Operation })
		theirs := strings.Split(a.Pool, poolSeparator)
		if ours || !slices.ContainsFunc(p.Reach, func(r plan.Reach) bool { return slices.Contains(theirs, r.Ref.ID) }) {
			continue
		}
		text := pool.Clean(fmt.Sprintf("%s has been at work here since %s UTC: %s", a.Who, a.Since.UTC().Format(time.TimeOnly), a.What))
		if p.Intent.Action == plan.Cordon { // which waits for nobody
			p.Notes = append(p.Notes, pool.Note{Level: pool.Warning, Text: text})
		} else {
			p.Needs = append(p.Needs, plan.Need{Kind: plan.Colleague, Text: text, Flag: "--" + string(plan.Colleague)})
		}
	}
}

// warnUnsettled asks for consent only where the plan could do the same thing twice.
func warnUnsettled(p *plan.Plan, earlier Operation) {
	if slices.ContainsFunc(p.Steps, func(s plan.Step) bool { return s.Sent }) {
		return // reading has settled it since
	}
	text := fmt.Sprintf("%s (%s %s) stopped with its outcome unknown; check the cloud's console", earlier.ID, earlier.Action, earlier.Summary())
	if slices.ContainsFunc(p.Steps, func(s plan.Step) bool { return s.Write != nil && s.Write.Once }) {
		p.Needs = append(p.Needs, plan.Need{Kind: plan.Unsettled, Text: text + ", or this may happen twice", Flag: "--" + string(plan.Unsettled)})
	} else {
		p.Notes = append(p.Notes, pool.Note{Level: pool.Warning, Text: text})
	}
}

func busy(o Operation) string {
	return fmt.Sprintf("%s is busy with %s (%s %s), started by %s at %s UTC", o.Pool, o.ID, o.Action, o.Summary(), o.Who, o.StartedAt.UTC().Format(time.TimeOnly))
}

// lockKeys are made of the cloud's ids, so that two accounts for one pool share them.
func lockKeys(p plan.Plan) []string {
	var keys []string
	for _, r := range p.Reach {
		if r.Lock != "" {
			keys = append(keys, "pool/"+p.Cloud+"/"+r.Ref.ClusterID+"/"+r.Lock)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func contend(a, b plan.Plan) bool {
	theirs := lockKeys(b)
	return slices.ContainsFunc(lockKeys(a), func(key string) bool { return slices.Contains(theirs, key) })
}

func (e *Engine) announcements(ctx context.Context, ref pool.Ref) ([]kube.Announcement, error) {
	return onCluster(ctx, e, ref, (*kube.Client).Announcements)
}

// announce keeps a Lease for the operation where the cluster permits, without
// ever delaying it. The returned function withdraws the Lease.
func (r *run) announce(ctx context.Context) (withdraw func()) {
	p := r.op.Plan
	if len(lockKeys(p)) == 0 || p.Intent.Action == plan.Create {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	withdrawn := make(chan struct{})
	var ids []string
	for _, reach := range p.Reach {
		ids = append(ids, reach.Ref.ID)
	}
	a := kube.Announcement{
		Pool: strings.Join(ids, poolSeparator), Operation: r.op.ID, Who: r.who, Since: r.op.StartedAt,
		What: fmt.Sprintf("%s %s (%s)", p.Intent.Action, p.Ref.Name, summarize(p)),
	}
	subject := r.pool
	go func() {
		defer close(withdrawn)
		// A Lease is a write, so the cluster must first be shown to be the pool's.
		if len(p.Nodes()) == 0 {
			if roster, err := r.fleet.Join(ctx, subject); err != nil || roster.KubeErr != nil {
				return
			}
		}
		client, err := r.fleet.Kube(ctx, p.Ref)
		if err != nil {
			return
		}
		remove, err := client.Announce(ctx, a)
		if err != nil {
			r.log.Info("no lease", "error", err)
			return
		}
		<-ctx.Done()
		remove()
	}()
	return func() {
		cancel()
		select {
		case <-withdrawn:
		case <-time.After(r.timing.Glance): // it expires by itself
		}
	}
}
