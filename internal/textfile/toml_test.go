package textfile

import (
	"errors"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
)

func TestTOMLComplaintsNameTheirUsualCause(t *testing.T) {
	for text, want := range map[string]string{
		"a =\u00a01":  "no-break space",
		"a = “b”":     "straight quotes",
		"```toml\n":   "Markdown fence",
		`{"a": 1}`:    "not JSON or YAML",
		"pool: web\n": "not JSON or YAML",
	} {
		complaint, _ := errors.AsType[toml.ParseError](toml.Unmarshal([]byte(text), new(toml.Primitive)))
		if got := ExplainTOML(complaint.Message); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
