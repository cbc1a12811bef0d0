package ui

import (
	"fmt"
	"strings"
	"time"
)

// age is coarse on purpose: a screen that is kept fresh has nothing to redraw.
func age(now, then time.Time) string {
	switch d := now.Sub(then); {
	case then.IsZero():
		return ""
	case d < time.Minute:
		return "<1m"
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/(24*time.Hour))
	}
}

func ago(now, then time.Time) string {
	switch d := now.Sub(then); {
	case d < 10*time.Second:
		return "just now"
	case d < time.Minute:
		return fmt.Sprintf("%ds ago", d/(10*time.Second)*10)
	}
	return age(now, then) + " ago"
}

// took is the time from start to end, or to now while there is no end.
func took(now, start, end time.Time) string {
	if end.IsZero() {
		end = now
	}
	return max(end.Sub(start), 0).Truncate(time.Second).String()
}

func memory(bytes int64) string {
	if bytes >= 1<<30 {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(bytes)/(1<<30)), ".0") + "Gi"
	}
	return fmt.Sprintf("%dMi", bytes>>20)
}
