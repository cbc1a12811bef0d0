package cloud

import (
	"encoding/json"
	"net/url"
	"strings"

	"example.com/poolctl/internal/pool"
)

// Redact hides secrets in text, also where a server has quoted one as JSON or
// within a URL. Secrets that overlap are hidden as one.
func Redact(text string, secrets []string) string {
	const shortest = 6 // hiding less would garble messages and protect nothing
	hidden := make([]bool, len(text))
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); len(secret) < shortest || len(secret) > len(text) {
			continue
		}
		cover(hidden, text, secret)
		cover(hidden, text, url.QueryEscape(secret))
		htmlSafe, _ := json.Marshal(secret)
		for _, quoted := range []string{string(pool.ValueOf(secret)), string(htmlSafe)} {
			cover(hidden, text, quoted[1:len(quoted)-1])
		}
	}
	var out strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString("(secret)")
		}
	}
	return out.String()
}

// cover marks the bytes of every occurrence of part in text.
func cover(marks []bool, text, part string) {
	for end := 0; ; {
		i := strings.Index(text[end:], part)
		if i < 0 {
			return
		}
		end += i + len(part)
		for at := end - len(part); at < end; at++ {
			marks[at] = true
		}
	}
}
