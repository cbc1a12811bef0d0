package plan

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"example.com/poolctl/internal/pool"
)

// Size is a size as typed: 12, +3, -2 or +50%.
type Size struct {
	N        int  `json:"n"`
	Relative bool `json:"relative,omitempty"`
	Percent  bool `json:"percent,omitempty"`
}

// Exactly returns an absolute size.
func Exactly(n int) *Size { return &Size{N: n} }

var sizePattern = regexp.MustCompile(`^([+-]?) *([0-9]+) *(%?)$`)

// ParseSize reads a size.
func ParseSize(text string) (Size, error) {
	const forms = "write a whole number such as 12, +3, -2 or +50%"
	text = strings.TrimSpace(text)
	parts := sizePattern.FindStringSubmatch(text)
	switch {
	case text == "":
		return Size{}, errors.New("the size is empty; " + forms)
	case parts == nil:
		return Size{}, fmt.Errorf("%.40q is not a size; %s", text, forms)
	case parts[1] == "" && parts[3] != "":
		return Size{}, fmt.Errorf("%.40q could mean more or fewer; give the percentage a sign, as in +50%%", text)
	}
	n, err := strconv.Atoi(parts[1] + parts[2])
	if err != nil || n > pool.MaxSize || n < -pool.MaxSize {
		return Size{}, fmt.Errorf("%.40q is past the limit of %d", text, pool.MaxSize)
	}
	return Size{N: n, Relative: parts[1] != "", Percent: parts[3] != ""}, nil
}

func (s Size) String() string {
	switch {
	case s.Percent:
		return fmt.Sprintf("%+d%%", s.N)
	case s.Relative:
		return fmt.Sprintf("%+d", s.N)
	}
	return strconv.Itoa(s.N)
}

// From returns the size for a pool that now has current machines. A percentage
// rounds towards more machines.
func (s Size) From(current int) (int, error) {
	n := s.N
	if s.Percent {
		if n = current * s.N; n > 0 {
			n += 99
		}
		n /= 100
	}
	if s.Relative {
		n += current
	}
	switch {
	case n < 0:
		return 0, fmt.Errorf("%s from %d comes to %d, which is less than zero", s, current, n)
	case n > pool.MaxSize:
		return 0, fmt.Errorf("%s from %d comes to %d, past the limit of %d", s, current, n, pool.MaxSize)
	}
	return n, nil
}
