package ui

import (
	"regexp"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/google/go-cmp/cmp"

	"example.com/poolctl/internal/pool"
)

func TestNoKeyIsHalfOfAnArrow(t *testing.T) {
	half := regexp.MustCompile(`^([A-DO\[]|alt\+.*)$`)
	for _, b := range bindings {
		for _, key := range b.keys {
			if half.MatchString(key) {
				t.Errorf("%q is bound to: %s", key, b.help)
			}
		}
	}
}

func TestTheReferenceHasEveryBinding(t *testing.T) {
	page := KeysMarkdown()
	for _, b := range bindings {
		if !strings.Contains(page, "`"+b.keys[0]+"`") || !strings.Contains(page, b.help) {
			t.Errorf("the reference lacks %v: %s", b.keys, b.help)
		}
	}
}

func TestKeysAreMendedAfterASlowLink(t *testing.T) {
	runes := func(text string) tea.KeyMsg { return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(text)} }
	alt := func(text string) tea.KeyMsg { return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(text), Alt: true} }
	for name, c := range map[string]struct {
		arrives []tea.KeyMsg
		want    []string
	}{
		"a batch":            {[]tea.KeyMsg{runes("jjs")}, []string{"j", "j", "s"}},
		"a paste":            {[]tea.KeyMsg{{Type: tea.KeyRunes, Runes: []rune("y"), Paste: true}}, []string{""}},
		"an arrow cut late":  {[]tea.KeyMsg{alt("["), runes("Bj")}, []string{"down", "j"}},
		"an arrow cut early": {[]tea.KeyMsg{{Type: tea.KeyEsc}, runes("[Aj")}, []string{"esc", "j"}},
		"esc and a key":      {[]tea.KeyMsg{alt("q")}, []string{"esc", "q"}},
		"enter typed ahead":  {[]tea.KeyMsg{{Type: tea.KeyCtrlJ}}, []string{"enter"}},
	} {
		var k keyboard
		var got []string
		for _, msg := range c.arrives {
			for _, key := range k.split(msg) {
				got = append(got, keyName(key))
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestAnUnavailableKeyExplainsItself(t *testing.T) {
	p := samplePool("master", 3, 3)
	p.Caps.Refuse = map[pool.Verb]string{pool.Delete: "the cloud protects this pool"}
	l := listOf(t, colourful, p)
	l.expect("/ filter enter detail s scale d drain e edit o operations ? help q quit")
	l.press("X")
	l.expect("Cannot delete", "the cloud protects this pool")
	l.resize(200, 50)
	l.press("?")
	l.expect("Drain and delete the pool", "the cloud protects this pool")
}

func TestTheFooterOffersOnlyKeysThatWork(t *testing.T) {
	p := samplePool("cache", 3, 3)
	p.Caps.Refuse = map[pool.Verb]string{pool.Resize: "Kubernetes alone cannot start machines", pool.Update: "it has no spec"}
	l := listOf(t, colourful, p)
	l.expect("/ filter enter detail d drain o operations")
	l.press("s")
	l.expect("Kubernetes alone cannot start machines")
}
