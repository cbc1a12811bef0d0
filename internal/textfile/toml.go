package textfile

import "strings"

// ExplainTOML adds to a TOML parser's complaint what usually causes it.
func ExplainTOML(complaint string) string {
	switch {
	case strings.Contains(complaint, `\u00a0`):
		return complaint + "; that is a no-break space, as pasted from a web page: type a plain one"
	case strings.Contains(complaint, "but got '`'"):
		return complaint + "; leave out the Markdown fence"
	case strings.Contains(complaint, "but got '{'"), strings.Contains(complaint, "but got ':'"):
		return complaint + "; the file must be TOML, not JSON or YAML"
	case strings.HasPrefix(complaint, "expected value but found"):
		return complaint + `; text goes in straight quotes, "like this"`
	}
	return complaint
}
