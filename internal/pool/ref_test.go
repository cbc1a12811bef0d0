package pool

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var web = Ref{Account: "Hangzhou", Cluster: "prod/eu", Name: "web", ClusterID: "c1", ID: "np1"}

func TestNames(t *testing.T) {
	for text, want := range map[string]bool{
		"web": true, "np1": true, "c1/web": true, " Hangzhou / prod%2Feu / web ": true, "Hangzhou/c1/*": true,
		"we": false, "WEB": false, "prod/eu/web": false, "other/c1/np1": false,
	} {
		if got := must(ParseName(text)).Matches(web); got != want {
			t.Errorf("%q matches: %v", text, got)
		}
	}
	for _, text := range []string{"", " ", "a//b", "a/b/", "/a", "a/b/c/d", strings.Repeat("a", maxNameBytes+1)} {
		if name, err := ParseName(text); err == nil {
			t.Errorf("%q was read as %+v", text, name)
		}
	}
	if must(ParseName("prod/web")).Full() || !must(ParseName("a/-/web")).Full() {
		t.Error("only three parts make a full name")
	}
}

func TestEveryRefCanBeTyped(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		ref := Ref{Account: randomText(r), Cluster: randomText(r), Name: randomText(r)}
		if name, err := ParseName(ref.String()); err != nil || name != (Name{ref.Account, ref.Cluster, ref.Name}) {
			t.Fatalf("%#v is written %q and read as %#v (%v)", ref, ref.String(), name, err)
		}
	}
}

func FuzzParseName(f *testing.F) {
	for _, text := range []string{"web", "a/b/c", "a%2Fb/%", "%20a", "a/ /b", "%ff"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		name, err := ParseName(text)
		if err != nil || len(name.String()) > maxNameBytes {
			return
		}
		if again, err := ParseName(name.String()); again != name {
			t.Errorf("%q is %#v, but written again it is %#v (%v)", text, name, again, err)
		}
	})
}

func TestGuardsErrTowardsCovering(t *testing.T) {
	for match, want := range map[string]bool{
		"*/*/*": true, "hangzhou/PROD*/w?b": true, "* / c1 / np1": true, "*/prod%2Feu/*": true, "*/prod?eu/*": true,
		"*/staging/*": false, "*/*/we": false, "other/*/*": false,
	} {
		if g := (Guard{Match: match}); g.Covers(web) != want || g.Validate() != nil {
			t.Errorf("%q covers: %v (%v)", match, !want, g.Validate())
		}
	}
	for _, name := range []string{"50% spot", "web[1]", "padded "} {
		if !(Guard{Match: "*/*/" + name}).Covers(Ref{Name: name}) {
			t.Errorf("%q does not match itself", name)
		}
	}
}

func TestUselessGuardsAreRefused(t *testing.T) {
	for _, g := range []Guard{
		{}, {Match: "prod*"}, {Match: "*//*"}, {Match: "*/[/*"}, {Match: "*/*/*/*"},
		{Match: "*/*/*", MinSize: new(-1)}, {Match: "*/*/*", MaxSize: new(-1)}, {Match: "*/*/*", MinSize: new(3), MaxSize: new(2)},
	} {
		if g.Validate() == nil {
			t.Errorf("%s was accepted", ValueOf(g))
		}
	}
}

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"plain 池 é": "plain 池 é", "a\nb\tc\r": "a b c", "\x1b]0;title\a": "]0;title",
		"\u009b2J": "2J", "\x9b2J": "\ufffd2J", "a\u202eb\u2028": "ab",
	} {
		if got := Clean(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestProviderTails(t *testing.T) {
	for id, want := range map[string][]string{
		"":                nil,
		"cn-hangzhou.i-1": {"i-1", "cn-hangzhou.i-1"},
		"gce://p/vm":      {"vm", "p/vm", "/p/vm", "gce://p/vm"},
	} {
		if got := (Node{ProviderID: id}).ProviderTails(); !slices.Equal(got, want) {
			t.Errorf("%q: got %q", id, got)
		}
	}
}
