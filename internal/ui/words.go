package ui

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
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

// count writes a number that may be unknown.
func count(n *int) string {
	if n == nil {
		return "?"
	}
	return strconv.Itoa(*n)
}

func number(n *int) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(*n)
}

func bounds(size pool.Size) string {
	if size.Min == nil && size.Max == nil {
		return ""
	}
	return number(size.Min) + ".." + number(size.Max)
}

func memory(bytes int64) string {
	if bytes >= 1<<30 {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(bytes)/(1<<30)), ".0") + "Gi"
	}
	return fmt.Sprintf("%dMi", bytes>>20)
}

func capital(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// explain gives an error with the next step, where its kind has one.
func explain(err error) string {
	text := err.Error()
	if advice := cloud.KindOf(err).Advice(); !strings.Contains(text, advice) {
		text += "; " + advice
	}
	return text
}
