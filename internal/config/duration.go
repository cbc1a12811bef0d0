package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var leadingDays = regexp.MustCompile(`^([0-9.]+)d`)

// ParseDuration reads a Go duration, which may begin with days: "30s", "90d",
// "1d12h". It refuses a negative one, and any number but 0 without a unit.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.Join(strings.Fields(text), ""))
	if n, err := strconv.ParseUint(rest, 10, 64); err == nil && n != 0 {
		return 0, fmt.Errorf("%d needs a unit, such as \"%[1]ds\", \"%[1]dm\", \"%[1]dh\" or \"%[1]dd\"", n)
	}
	var days time.Duration
	if match := leadingDays.FindStringSubmatch(rest); match != nil {
		const mostDays = 100_000
		if n, err := strconv.ParseFloat(match[1], 64); err == nil && n <= mostDays {
			days, rest = time.Duration(n*float64(day)), rest[len(match[0]):]
			if rest == "" {
				return days, nil
			}
		}
	}
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 || days+d < 0 {
		return 0, fmt.Errorf("%q is not a length of time; write it like \"30s\", \"1h30m\" or \"90d\"", text)
	}
	return days + d, nil
}

// duration is a time.Duration as the file spells it.
type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := ParseDuration(string(text))
	*d = duration(parsed)
	return err
}

func (d duration) MarshalText() ([]byte, error) {
	switch length := time.Duration(d); {
	case length < 0:
		return nil, errors.New("a length of time cannot be negative")
	case length > 0 && length%day == 0:
		return fmt.Appendf(nil, "%dd", length/day), nil
	default:
		return []byte(length.String()), nil
	}
}
