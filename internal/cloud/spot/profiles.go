package spot

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/ini.v1"
	"sigs.k8s.io/yaml"

	"example.com/poolctl/internal/textfile"
)

// readProfiles returns a file's profiles by lower-case name; the default one fills the others' gaps.
func readProfiles(path string) (map[string]credentials, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	parsed, ok := parseProfiles(text)
	if !ok {
		return nil, fmt.Errorf("%s %s", path, flawOf(text))
	}
	profiles := map[string]credentials{}
	for name, c := range parsed {
		profiles[strings.ToLower(strings.TrimSpace(name))] = credentials{Token: strings.TrimSpace(c.Token), Account: strings.TrimSpace(c.Account)}
	}
	fallback := profiles[defaultProfile]
	for name, c := range profiles {
		profiles[name] = credentials{Token: cmp.Or(c.Token, fallback.Token), Account: cmp.Or(c.Account, fallback.Account)}
	}
	return profiles, nil
}

func parseProfiles(text []byte) (profiles map[string]credentials, ok bool) {
	var single credentials
	if (json.Unmarshal(text, &single) == nil || yaml.Unmarshal(text, &single) == nil) && single != (credentials{}) {
		return map[string]credentials{defaultProfile: single}, true
	}
	if yaml.Unmarshal(text, &profiles) == nil {
		return profiles, true
	}
	// Without sections a colon means broken YAML, whose profiles would run together as INI.
	options := ini.LoadOptions{Insensitive: true, KeyValueDelimiters: "="}
	if sectionStart.Match(text) {
		options.KeyValueDelimiters = "=:"
	}
	file, err := ini.LoadSources(options, text)
	if err != nil {
		return nil, false
	}
	profiles = map[string]credentials{}
	for _, section := range file.Sections() {
		if keys := section.KeysHash(); len(keys) > 0 {
			profiles[section.Name()] = credentials{Token: keys["token"], Account: keys["account"]}
		}
	}
	return profiles, true
}

var (
	sectionStart = regexp.MustCompile(`(?m)^\s*\[`)
	assignment   = regexp.MustCompile(`(?m)^[\w \t]+=`)
	iniLine      = regexp.MustCompile(`^\s*($|[#;]|\[.+\]|[^\[=:\s][^=:]*[=:])`)
	plainINILine = regexp.MustCompile(`^\s*($|[#;]|[^=\s][^=]*=)`)
	tabIndent    = regexp.MustCompile(`^ *\t\s*[^\s#]`)
	lineNumber   = regexp.MustCompile(`line \d+`)
)

// flawOf says why parseProfiles refused a file, judged as the form that it
// resembles. It gives only line numbers: a parser's own message would quote
// the line, and the token with it.
func flawOf(text []byte) string {
	const unreadable = "is not INI, JSON or YAML: "
	lines := strings.Split(string(text), "\n")
	firstBut := func(form *regexp.Regexp) int {
		return 1 + slices.IndexFunc(lines, func(line string) bool { return !form.MatchString(line) })
	}
	if !json.Valid(text) {
		var document json.RawMessage
		syntax, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &document))
		_, yamlErr := yaml.YAMLToJSON(text)
		switch tabbed := 1 + slices.IndexFunc(lines, tabIndent.MatchString); {
		case bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) && syntax != nil:
			return fmt.Sprintf(unreadable+"the JSON goes wrong on line %d; check its quotes, commas and braces", 1+bytes.Count(text[:syntax.Offset], []byte("\n")))
		case sectionStart.Match(text) && firstBut(iniLine) > 0:
			return fmt.Sprintf(unreadable+"line %d is neither [profile] nor key = value", firstBut(iniLine))
		case sectionStart.Match(text):
			return unreadable + "a quote is not closed"
		case !bytes.Contains(text, []byte(":")) && firstBut(plainINILine) > 0, assignment.Match(text) && firstBut(plainINILine) > 0:
			return fmt.Sprintf(unreadable+"line %d is not key = value, as in token = TOKEN", firstBut(plainINILine))
		case tabbed > 0:
			return fmt.Sprintf(unreadable+"line %d is indented with a tab, and YAML takes only spaces", tabbed)
		case yamlErr != nil:
			return unreadable + "the YAML goes wrong near " + cmp.Or(lineNumber.FindString(yamlErr.Error()), "its start") + "; check its indentation and quotes"
		}
	}
	return "has no key token or account with text as its value, at the top or under a profile's name"
}
