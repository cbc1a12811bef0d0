package ui

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/poolctl/internal/ops"
	"example.com/poolctl/internal/plan"
	"example.com/poolctl/internal/pool"
)

// quietKeyboard is how long no key must have come before a plan is shown. Keys
// typed ahead come in a burst, and must all be gone by then.
const quietKeyboard = 250 * time.Millisecond

// request is how to make a plan, and make it again.
type request struct {
	title string
	// about, if set, says what led to the plan.
	about   string
	intent  plan.Intent
	prepare func(context.Context, plan.Intent) (plan.Plan, error)
	// settled is set where prepare takes its drain options from a journal.
	settled bool
	secrets pool.Secrets
	// started, if set, is called once the operation runs.
	started func()
}

// confirm shows any plan, collects the consent that it needs, and starts it.
type confirm struct {
	*dashboard
	request
	plan   *plan.Plan // nil while planning
	scroll scroll
	// again is why the plan was made anew.
	again    string
	warning  string
	starting bool
	// drawnAt is the number of frames written when the plan was first drawn; -1 before.
	drawnAt int64

	consent consent
}

func (d *dashboard) intentRequest(ref pool.Ref, intent plan.Intent) request {
	return request{title: heading(intent.Action, ref), intent: intent, prepare: func(ctx context.Context, intent plan.Intent) (plan.Plan, error) {
		return d.Engine.Prepare(ctx, ref, intent)
	}}
}

func (d *dashboard) propose(ref pool.Ref, intent plan.Intent, started func()) {
	r := d.intentRequest(ref, intent)
	r.started = started
	d.openConfirm(r)
}

func (d *dashboard) openConfirm(r request) {
	c := &confirm{dashboard: d, request: r, consent: consent{reason: newInput("")}}
	d.push(c)
	c.makePlan()
}

func (c *confirm) makePlan() {
	c.plan, c.drawnAt, c.scroll = nil, -1, scroll{}
	intent := c.intent
	c.load(c, func(ctx context.Context) func() {
		p, err := c.prepare(ctx, intent)
		warning := ops.LogoutWarning()
		return func() {
			c.whenQuiet(func() {
				if err != nil {
					c.refuse(err)
					return
				}
				c.plan, c.warning = &p, warning
				c.consent.reset(p.Needs)
			})
		}
	})
}

func (c *confirm) whenQuiet(then func()) {
	if wait := quietKeyboard - c.now().Sub(c.lastKey); wait > 0 {
		c.after(c, wait, func() { c.whenQuiet(then) })
		return
	}
	then()
}

// refuse returns to whatever asked for the plan, which still holds the user's input.
func (c *confirm) refuse(err error) {
	c.close(c)
	c.fail(err)
	if f, ok := c.top().(*form); ok {
		f.refused(err)
	}
}

// seen reports whether the plan has reached the terminal.
func (c *confirm) seen() bool { return c.plan != nil && c.drawnAt >= 0 && c.written.Load() > c.drawnAt }

func (c *confirm) place() place { return inPlan }

func (c *confirm) typing() *input {
	if !c.seen() || c.starting {
		return nil
	}
	return c.consent.typing()
}

func (c *confirm) actions() actions {
	cancel := action{label: "cancel", run: func() { c.close(c) }}
	switch {
	case c.starting:
		wait := action{quiet: true, run: func() {}}
		return actions{cmdBack: wait, cmdHelp: wait}
	case c.plan == nil:
		return actions{cmdBack: cancel, cmdDecline: cancel}
	case c.plan.Empty():
		return c.scroll.moves()
	}
	offered := c.scroll.moves().with(c.consent.actions(c.start))
	if c.drains() && !c.settled {
		offered[cmdDrainOptions] = action{run: c.openDrainOptions}
	}
	// The footer is drawn with the plan, so the keys are offered before they may work.
	offered.each(func(a *action) {
		run := a.run
		a.run = func() {
			if c.seen() {
				run()
			}
		}
	})
	return offered.with(actions{cmdBack: cancel, cmdDecline: cancel})
}

func (c *confirm) drains() bool {
	return c.intent.Drain.Skip || slices.ContainsFunc(c.plan.Steps, func(s plan.Step) bool { return s.Kind == plan.StepDrain })
}

func (c *confirm) start() {
	given := c.consent.given()
	if unmet := given.Unmet(c.plan.Needs); len(unmet) > 0 {
		c.say(c.consent.point(unmet[0]))
		return
	}
	c.starting = true
	confirmed := *c.plan
	c.finish(c, func(ctx context.Context) func() {
		id, err := c.Engine.Start(ctx, confirmed, given, c.secrets)
		return func() {
			c.starting = false
			switch refusal, refused := errors.AsType[*plan.Refusal](err); {
			case refused && refusal.Stale:
				c.again = refusal.Reason
				c.makePlan()
			case err != nil:
				c.refuse(err)
			default:
				c.follow(ops.Operation{ID: id, Pool: confirmed.Ref.String(), Action: confirmed.Intent.Action, State: ops.Running, Plan: confirmed})
			}
		}
	})
}

// follow puts the running operation in place of the screens that led to it.
func (c *confirm) follow(op ops.Operation) {
	for c.top().place()&(inList|inDetail|inPods|inOperations) == 0 {
		c.close(c.top())
	}
	if c.started != nil {
		c.started()
	}
	c.openOperation(op)
	c.readOperations(func() {})
}

func (c *confirm) draw(width, height int) []line {
	if c.plan == nil {
		return append(hang(width, nil, strong, c.title), nil, faint.of("  Reading the live state to make a plan..."))
	}
	if c.drawnAt < 0 {
		c.drawnAt = c.written.Load()
	}
	p := c.plan
	head := hang(width, nil, strong, c.title)
	if source := faint.of(whereAndWhen(p.Cloud, p.Region, ago(c.now(), p.ReadAt))); head[0].width()+2+source.width() <= width {
		head = append(head, nil)
		head[0] = spread(width, head[0], source)
	} else {
		head = append(head, source, nil)
	}

	foot := c.consent.draw(width, height/2)
	switch {
	case c.starting:
		foot = []line{accent.of("Starting...")}
	case p.Empty():
		foot = []line{strong.of("There is nothing to do.")}
	}
	height -= len(head) + len(foot) + 1

	var preface []line
	if c.again != "" {
		preface = alert(width, bad, "Nothing was sent, and this is a new plan: "+c.again)
	}
	if c.about != "" {
		preface = append(preface, hang(width, nil, plain, c.about)...)
	}
	notes := slices.Clone(p.Notes)
	for _, need := range p.Needs {
		stated := slices.ContainsFunc(notes, func(n pool.Note) bool { return strings.EqualFold(n.Text, need.Text) })
		if (need.Kind == plan.MoveBound || need.Kind == plan.TakeOver) && !stated {
			notes = append(notes, pool.Note{Level: pool.Warning, Text: need.Text})
		}
	}
	if c.warning != "" {
		notes = append(notes, pool.Note{Level: pool.Warning, Text: c.warning})
	}
	changes, steps, cautions := drawChanges(width, p.Cloud, p.Changes), drawSteps(width, p.Steps), drawNotes(width, notes)
	body := paragraphs(preface, changes, steps, cautions)
	if len(body) > height { // a long list of steps must not push the warnings out of sight
		return slices.Concat(head, c.scroll.show(paragraphs(preface, cautionsInSight(changes, cautions, height), steps), height), []line{nil}, foot)
	}
	return slices.Concat(head, c.scroll.show(body, len(body)), []line{nil}, foot)
}
