package specfile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/textfile"
)

func webPool() pool.Pool {
	p := pool.Pool{Cloud: "ack", Ref: pool.Ref{Account: "hangzhou", Cluster: "prod", Name: "web", ID: "np1"}}
	p.Spec = pool.Spec{
		Size:   pool.Size{Desired: new(4), Min: new(1), Max: new(9)},
		Image:  new("linux-3"),
		Labels: map[string]string{"tier": "web", "example.com/team": "shop"},
		Taints: pool.Taints{{Key: "dedicated", Value: "web", Effect: "NoSchedule"}},
	}
	return p
}

type editor func(*File, *pool.Draft) error

func changesOf(p pool.Pool, text string, edit editor) ([]string, error) {
	file, err := Parse("web.toml", []byte(text))
	if err != nil {
		return nil, err
	}
	draft := pool.NewDraft(p)
	if err := edit(file, draft); err != nil {
		return nil, err
	}
	var changes []string
	for _, c := range draft.Changes() {
		changes = append(changes, c.String())
	}
	return changes, nil
}

func wantChanges(t *testing.T, text string, edit editor, want ...string) {
	t.Helper()
	got, err := changesOf(webPool(), text, edit)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v; changes (-want +got):\n%s", err, diff)
	}
}

var awkwardTexts = []string{
	"plain", "Mixed Case", " spaced ", `quote"d`, `back\slash`, "two\nlines", "\x1b[2J", "a=b,c:d", "# hash", "池", "<&>",
	"\u202e", "\x7f", "a.b/c", "2026-01-01", "true", "'''", "😀",
}

func randomValue(r *rand.Rand, f pool.Field) pool.Value {
	several := func(item func() pool.Value) []pool.Value {
		items := make([]pool.Value, 1+r.IntN(3))
		for i := range items {
			items[i] = item()
		}
		return items
	}
	element := pool.Field{Kind: f.Elem, Limits: f.Limits}
	switch f.Kind {
	case pool.Int:
		return pool.ValueOf(r.IntN(4) * (r.IntN(2000) - 10))
	case pool.Float:
		return pool.ValueOf([]float64{0, 1, 0.125, 1e-9, r.Float64() * 100}[r.IntN(5)])
	case pool.Bool:
		return pool.ValueOf(r.IntN(2) == 0)
	case pool.List:
		return pool.ValueOf(several(func() pool.Value { return randomValue(r, element) }))
	case pool.Map:
		entries := map[string]pool.Value{"empty": randomValue(r, element)}
		for _, v := range several(func() pool.Value { return randomValue(r, element) }) {
			entries[awkwardTexts[r.IntN(len(awkwardTexts))]] = v
		}
		return pool.ValueOf(entries)
	case pool.Records, pool.TaintList:
		return pool.ValueOf(several(func() (record pool.Value) {
			for i, inner := range f.Record {
				if i == 0 || r.IntN(3) > 0 {
					record = record.WithAt(inner.Path, randomValue(r, inner))
				}
			}
			return record
		}))
	default:
		texts := append([]string{""}, awkwardTexts...)
		for _, choice := range f.Choices {
			texts = append(texts, choice, strings.ToLower(choice))
		}
		return pool.ValueOf(texts[r.IntN(len(texts))])
	}
}

// Whatever a cloud holds, even what poolctl would refuse to set, prints as a file that changes nothing.
func TestWhatIsPrintedChangesNothing(t *testing.T) {
	for _, cloud := range pool.Clouds() {
		for seed := range uint64(25) {
			r := rand.New(rand.NewPCG(seed, 1))
			p := pool.Pool{Cloud: cloud, Ref: pool.Ref{Account: "a", Cluster: "c/d", Name: `we"b`, ID: "1"}}
			for _, f := range pool.Fields(cloud) {
				if !f.Secret && (seed == 0 || r.IntN(3) > 0) {
					if err := p.Spec.Set(f.Path, randomValue(r, f)); err != nil {
						t.Fatalf("%s: %v", f.Path, err)
					}
				}
			}
			text := string(Format(p))
			for _, edit := range []editor{(*File).Apply, (*File).Replace} {
				if changes, err := changesOf(p, text, edit); err != nil || changes != nil {
					t.Fatalf("%s, seed %d: changes %q, error %v, from:\n%s", cloud, seed, changes, err, text)
				}
			}
			if strings.ReplaceAll(text, "\n", " ") != pool.Clean(text) {
				t.Fatalf("%s, seed %d: the text can act on a terminal:\n%q", cloud, seed, text)
			}
			checkNothingIsLeftOut(t, p, text)
		}
	}
}

// checkNothingIsLeftOut applies the text to a blank pool, which must gain every written field.
func checkNothingIsLeftOut(t *testing.T, p pool.Pool, text string) {
	t.Helper()
	file, _ := Parse("", []byte(text))
	if !file.Pool.Full() || !file.Pool.Matches(p.Ref) {
		t.Fatalf("the file names %s, not %s", file.Pool, p.Ref)
	}
	draft := pool.NewDraft(pool.Pool{Cloud: p.Cloud})
	_ = file.Apply(draft) // random values break limits, and are kept all the same
	for _, f := range p.Fields() {
		want, _ := f.Accept(p.Spec.Get(f.Path))
		if got := draft.Get(f.Path); written(f) && got != want && f.Kind != pool.Map || written(f) && len(f.Paths(draft.Spec())) != len(f.Paths(p.Spec)) {
			t.Fatalf("%s came back as %s, not %s", f.Path, got, want)
		}
	}
}

func TestTheFileOfACopyDoesNotRenameIt(t *testing.T) {
	original, copied := webPool(), webPool()
	for name, p := range map[string]*pool.Pool{"web": &original, "copy": &copied} {
		if err := p.Spec.Set("ack.name", pool.ValueOf(name)); err != nil {
			t.Fatal(err)
		}
	}
	if changes, err := changesOf(copied, string(Format(original)), (*File).Apply); err != nil || changes != nil {
		t.Errorf("got %q, %v", changes, err)
	}
}

func TestAnAbsentKeyStaysAsItIs(t *testing.T) {
	wantChanges(t, "pool = 'web'\n[size]\nmax = 12\n[labels]\napp.kind = 'api'\n", (*File).Apply,
		"size.max 9 -> 12", "labels.app.kind unset -> api")
	wantChanges(t, "pool = 'web'\ntaints = []\n[labels]\n", (*File).Apply, "taints dedicated=web:NoSchedule -> unset")
}

func TestADeletedLineUnsetsInAnEdit(t *testing.T) {
	text := strings.NewReplacer("tier = \"web\"\n", "", "taints = [", "# taints = [").Replace(string(Format(webPool())))
	wantChanges(t, text, (*File).Replace, "labels.tier web -> unset", "taints dedicated=web:NoSchedule -> unset")
}

func TestVersionOneStillReads(t *testing.T) {
	text, err := textfile.Read("testdata/version1.toml")
	if err != nil {
		t.Fatal(err)
	}
	wantChanges(t, string(text), (*File).Apply,
		"size.desired 4 -> 6", "labels.tier web -> front", "taints dedicated=web:NoSchedule -> dedicated=web:NoSchedule, spot:PreferNoSchedule")
}

func TestKeysMayHaveAnyLetterCase(t *testing.T) {
	wantChanges(t, "Pool = ' web '\nVERSION = 1\n[Size]\nMax = 12\n", (*File).Apply, "size.max 9 -> 12")
}

func TestEveryMistakeIsRefusedByKeyAndLine(t *testing.T) {
	p := webPool()
	p.Caps.Fixed = map[pool.Path]string{pool.PathImage: "the pool is managed"}
	_, err := changesOf(p, `pool = "web"
image = "linux-4"
imagee = "x"
taints = [
  {key = "a", effect = "Never"},
]
instance_types.first = "x"
[size]
min = "two"
max = 1.5
desired = nan
[labels]
"no spaces" = "x"
[cce]
flavor = "c7"
[extra]
`, (*File).Apply)
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	want := []string{
		"2 image: cannot change: the pool is managed", `3 imagee: unknown field; did you mean "image"?`, "4 taints: item 1: effect must be one of",
		"7 instance_types.first: instance_types must be a list", "9 size.min: must be a whole number", "10 size.max: must be a whole number",
		"11 size.desired: is not a finite number", "13 labels.no spaces: needs a Kubernetes key",
		"15 cce.flavor: is in the section for cce, and this pool is on ack", "16 extra: unknown field",
	}
	if len(refusal.Faults) != len(want) {
		t.Fatalf("want %d faults, got:\n%v", len(want), err)
	}
	for i, fault := range refusal.Faults {
		if got := fmt.Sprint(fault.Line, " ", fault); !strings.HasPrefix(got, want[i]) {
			t.Errorf("got %q, want %q", got, want[i])
		}
	}
}

func TestFilesThatAreRefusedWhole(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "web.toml: pool: is missing",
		"pool = 3":                               "line 1: pool: must be text",
		"pool = 'a/b/c/d'":                       "line 1: pool: ",
		"pool = 'web'\nversion = 2":              "line 2: version: this poolctl reads only format 1",
		"pool = 'web'\nversion = '1'":            "line 2: version: this poolctl reads only format 1, written as a number",
		"pool = 'web'\n\nimage = linux":          "line 3: image: ",
		"pool = 'web'\nimage = 'a'\nImage = 'b'": "is given twice",
		"pool = 'web'\nsize = {min = 10, max = 9}": "line 2: size.min: 10 is above the maximum",
	} {
		if _, err := changesOf(webPool(), text, (*File).Apply); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestSecretsAreNeverRepeated(t *testing.T) {
	for _, cloud := range pool.Clouds() {
		for _, f := range pool.Fields(cloud) {
			if !f.Secret {
				continue
			}
			path, p := f.Path, pool.Pool{Cloud: cloud, Ref: webPool().Ref}
			if f.Kind == pool.Map {
				path = path.Join("key")
			}
			_ = p.Spec.Set(path, `"hunter"`)
			said := fmt.Sprint(string(Format(p)), Set(pool.NewDraft(p), []string{string(path) + "=hunter"}, nil))
			for _, value := range []string{"hunter", `"hunter"`, `["hunter"]`} {
				changes, err := changesOf(p, fmt.Sprintf("pool = 'web'\n%s = %s\n", path, value), (*File).Apply)
				said += fmt.Sprint(changes, err)
			}
			if strings.Contains(said, "hunter") || !strings.Contains(said, "other users can read") {
				t.Errorf("%s:\n%s", path, said)
			}
		}
	}
}

func TestSetReportsEveryProblem(t *testing.T) {
	draft := pool.NewDraft(webPool())
	err := Set(draft, []string{" Size.Max = 12", "labels.note=", "size.min=x", "image=", "image", "nothing=1", "size.desired=-1", "labels.tier=x"}, []string{"labels.tier", "lables"})
	problems, _ := errors.AsType[pool.Problems](err)
	var paths []pool.Path
	for _, p := range problems {
		paths = append(paths, p.Path)
	}
	if diff := cmp.Diff([]pool.Path{"lables", "size.min", "image", "image", "nothing", "labels.tier", "size.desired"}, paths); diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	if draft.Get(pool.PathMax) != "12" || draft.Get("labels.note") != `""` || draft.Get("labels.tier") != pool.Unset {
		t.Errorf("the sound edits gave %v", draft.Changes())
	}
}

// FuzzSet checks that whatever --set accepts changes one field, and survives a spec file.
func FuzzSet(f *testing.F) {
	for _, seed := range []string{"size.max=12", "labels.a.b/c=d", "labels=a=1,b=2", "taints=a=b:NoExecute", `instance_types=["a", "b"]`, "=", "ack.data_disks=[{size=40}]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, assignment string) {
		p := webPool()
		draft := pool.NewDraft(p)
		if Set(draft, []string{assignment}, nil) != nil {
			return
		}
		name, _, _ := strings.Cut(assignment, "=")
		for _, c := range draft.Changes() {
			if named, err := pool.Lookup(p.Fields(), pool.Path(strings.TrimSpace(name))); err != nil || !c.Path.Under(named.Path) {
				t.Fatalf("%q also changed %s", assignment, c)
			}
		}
		p.Spec = draft.Spec()
		if changes, err := changesOf(p, string(Format(p)), (*File).Replace); err != nil || changes != nil {
			t.Fatalf("%q does not survive a file: %q, %v", assignment, changes, err)
		}
	})
}
