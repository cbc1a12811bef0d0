package spot

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
)

// lookBack is how far back the log is read. Spot keeps trying, so a lasting failure recurs within it.
const lookBack = time.Hour

// cannotSpin matches a failed launch, whatever its apostrophe, and captures Google's account of it.
var cannotSpin = regexp.MustCompile(`(?is)can.{0,3}t spin instances?:?\s*(?:.*?code:\s*(\w+),?\s*(?:message:\s*)?)?(.*)`)

type launchFailure struct {
	kind   cloud.Kind
	reason string
}

// launchFailure says why a group is stuck below its target, or returns nil.
// Spot accepts any size and reports failures only in the log. It also moves on
// to other types and zones, so a failure counts only if no machine is starting
// and none has started since.
func (a *adapter) launchFailure(ctx context.Context, seen observation, target int, since time.Time) (*launchFailure, error) {
	if seen.instances.alive() >= target || seen.instances.count(pool.MachineStarting) > 0 {
		return nil, nil
	}
	since = later(since, seen.now.Add(-lookBack))
	for _, i := range seen.instances {
		since = later(since, i.Created.Time)
	}
	type entry struct {
		Message string    `json:"message"`
		Created timestamp `json:"createdAt"`
	}
	milliseconds := func(t time.Time) []string { return []string{strconv.FormatInt(t.UnixMilli(), 10)} }
	request := get(groupPath(seen.group.id()) + "/log")
	request.query = url.Values{"fromDate": milliseconds(since), "toDate": milliseconds(later(since, seen.now).Add(time.Minute)), "limit": {"1000"}}
	entries, _, err := read[entry](ctx, a, request)

	var newest *launchFailure
	for _, e := range entries {
		if parts := cannotSpin.FindStringSubmatch(e.Message); parts != nil && !e.Created.Before(since) {
			since, newest = e.Created.Time, newLaunchFailure(parts[1], parts[2], seen.group.secrets())
		}
	}
	return newest, err
}

func newLaunchFailure(code, message string, secrets []string) *launchFailure {
	reason := strings.TrimRight(message, ". \n")
	if code != "" {
		reason += " (" + code + ")"
	}
	// Google quotes the values that it rejects.
	failure := &launchFailure{cloud.Other, pool.Clean(cloud.Redact(reason, secrets))}
	switch upper := strings.ToUpper(cmp.Or(code, message)); {
	case strings.Contains(upper, "RESOURCE_POOL_EXHAUSTED"), strings.Contains(upper, "STOCKOUT"):
		failure.kind = cloud.SoldOut
	case strings.Contains(upper, "QUOTA"):
		failure.kind = cloud.Quota
	}
	return failure
}

func later(x, y time.Time) time.Time {
	if x.After(y) {
		return x
	}
	return y
}
