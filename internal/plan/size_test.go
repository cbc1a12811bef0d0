package plan

import (
	"strings"
	"testing"

	"example.com/poolctl/internal/pool"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]int{"12": 12, " 0 ": 0, "+3": 10, "-2": 5, "+ 3": 10, "+50%": 11, "-50%": 4, "+1%": 8, "-100%": 0, "007": 7} {
		size, err := ParseSize(text)
		if got, _ := size.From(7); err != nil || got != want {
			t.Errorf("%q from 7 is %d (%v), want %d", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"": "empty", "1.5": "whole number", "1e3": "whole number", "0x10": "whole number", "--2": "whole number", "٣": "whole number",
		"50%": "sign", "100001": "limit", "99999999999999999999": "limit", "+99999": "limit", "-8": "less than zero", "-200%": "less than zero",
	} {
		size, err := ParseSize(text)
		if err == nil {
			_, err = size.From(7)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseSize(f *testing.F) {
	for _, seed := range []string{"12", "+3", "-2", "+50%", "1.5", "", "-0"} {
		f.Add(seed, uint16(7))
	}
	f.Fuzz(func(t *testing.T, text string, current uint16) {
		size, err := ParseSize(text)
		if err != nil {
			if err.Error() != pool.Clean(err.Error()) {
				t.Errorf("the error %q is unsafe to print", err)
			}
			return
		}
		if again, err := ParseSize(size.String()); err != nil || again != size {
			t.Errorf("%q is %+v, which reads back as %+v (%v)", text, size, again, err)
		}
		if n, err := size.From(int(current)); err == nil && (n < 0 || n > pool.MaxSize) {
			t.Errorf("%q from %d is %d", text, current, n)
		}
	})
}
