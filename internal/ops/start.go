package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/plan"
	"example.com/poolctl/internal/pool"
)

// request is what a runner is given, by pipe.
type request struct {
	Plan    plan.Plan    `json:"plan"`
	Consent plan.Consent `json:"consent"`
	Secrets pool.Secrets `json:"secrets,omitempty"`
}

// acknowledgement is its answer: the operation's id, or why nothing was begun.
type acknowledgement struct {
	ID      string        `json:"id,omitempty"`
	Refusal *plan.Refusal `json:"refusal,omitempty"`
	Error   *cloud.Error  `json:"error,omitempty"`
}

// Start hands a confirmed plan to a runner, and returns once that holds the
// lock, has checked the plan again and has its journal on disk.
func (e *Engine) Start(ctx context.Context, p plan.Plan, consent plan.Consent, secrets pool.Secrets) (string, error) {
	if err := e.admit(p, consent); err != nil {
		return "", err
	}
	for _, id := range p.TakesOver {
		// A refusal here means that it has ended by itself.
		if err := e.Cancel(id); err != nil && !refused(err) {
			return "", err
		}
		if _, err := e.Watch(ctx, id, nil); err != nil {
			return "", fmt.Errorf("%s has not stopped: %w", id, err)
		}
	}
	encoded, err := json.Marshal(request{p, consent, secrets})
	if err != nil {
		return "", err
	}
	reply, err := e.launch(ctx, encoded)
	var ack acknowledgement
	if err != nil || json.Unmarshal(reply, &ack) != nil {
		return "", fmt.Errorf("the runner did not answer (%w); \"poolctl ops\" shows whether it began", cmp.Or(err, errors.New("it ended")))
	}
	switch {
	case ack.Refusal != nil:
		return "", ack.Refusal
	case ack.Error != nil:
		return "", ack.Error
	}
	return ack.ID, nil
}

// admit is the one gate for every change. Start passes it, and so does the
// runner, under the config as that reads it.
func (e *Engine) admit(p plan.Plan, consent plan.Consent) error {
	if err := e.Locked(p.Ref); err != nil {
		return err
	}
	if p.Empty() {
		return plan.Refusef("there is nothing to do")
	}
	needs := slices.Concat(p.Needs, plan.GuardNeeds(p, e.fleet.Config().Guards))
	var lines []string
	for _, need := range consent.Unmet(needs) {
		if line := need.Text + "; " + remedy(need); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if lines != nil {
		return &plan.Refusal{Reason: strings.Join(lines, "\n")}
	}
	return nil
}

func remedy(need plan.Need) string {
	switch {
	case need.Flag != "":
		return "give " + need.Flag + " to agree"
	case need.Name != "":
		return "its name must be typed at a terminal"
	case need.Kind == plan.MoveBound:
		return "confirm that at a terminal, or move the bound first with scale"
	case need.Kind == plan.GuardSize:
		return "that can be overridden only at a terminal, with a reason"
	}
	return "that can be confirmed only at a terminal"
}

func refused(err error) bool {
	_, ok := errors.AsType[*plan.Refusal](err)
	return ok
}
