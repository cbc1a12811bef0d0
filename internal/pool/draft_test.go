package pool

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func webPool() Pool {
	return Pool{Ref: Ref{Name: "web", ID: "np1"}, Cloud: "ack", Spec: Spec{
		Size:   Size{Min: new(2), Max: new(8)},
		Labels: map[string]string{"tier": "web", "old": "x"},
	}}
}

func edit(t *testing.T, d *Draft, assignments ...string) *Draft {
	t.Helper()
	for _, assignment := range assignments {
		path, text, _ := strings.Cut(assignment, "=")
		if err := d.Set(Path(path), text); err != nil {
			t.Fatal(err)
		}
	}
	return d
}

func expectChanges(t *testing.T, d *Draft, want ...string) {
	t.Helper()
	var got []string
	for _, c := range d.Changes() {
		got = append(got, c.String())
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestADraftChangesOnlyWhatWasEdited(t *testing.T) {
	p := webPool()
	d := edit(t, NewDraft(p), "size.min=0", "size.max=8", "size.desired=0", "labels.example.com/empty=")
	if err := d.Assign("labels.old", Unset); err != nil {
		t.Fatal(err)
	}
	expectChanges(t, d, "size.desired unset -> 0", "size.min 2 -> 0", `labels.example.com/empty unset -> ""`, "labels.old x -> unset")
	if diff := cmp.Diff(webPool(), p); diff != "" {
		t.Errorf("the pool itself changed: %s", diff)
	}
	d.Revert(PathLabels)
	d.Revert(PathDesired)
	expectChanges(t, d, "size.min 2 -> 0")
}

func TestApplyingADiffGivesTheTarget(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, cloud := range Clouds() {
		randomSpec := func() (spec Spec) {
			for _, f := range Fields(cloud) {
				if !f.Secret && r.IntN(2) == 0 {
					if err := spec.Set(f.Path, must(f.Accept(randomValue(r, f)))); err != nil {
						t.Fatal(err)
					}
				}
			}
			return spec
		}
		for range 20 {
			from, to := randomSpec(), randomSpec()
			changes := Diff(cloud, from, to)
			if left := Diff(cloud, from.With(changes...), to); left != nil {
				t.Fatalf("%s: still differs in %v", cloud, left)
			}
			var journalled []Change
			if err := json.Unmarshal(must(json.MarshalIndent(changes, "", " ")), &journalled); err != nil || !slices.Equal(changes, journalled) {
				t.Fatalf("%s: changes do not survive JSON: %v %s", cloud, err, cmp.Diff(changes, journalled))
			}
		}
	}
}

func TestSecretsStayOutOfEverythingButTheWrite(t *testing.T) {
	const secret = " hunter2\n"
	tried := 0
	for _, cloud := range Clouds() {
		for _, f := range Fields(cloud) {
			if !f.Secret {
				continue
			}
			tried++
			d, path := NewDraft(Pool{Ref: Ref{ID: "1"}, Cloud: cloud}), f.Path
			var refused error
			if f.Kind == Map {
				if refused = d.Set(path, "key="+secret); refused == nil {
					t.Errorf("%s was set whole", path)
				}
				path = path.Join("key")
			}
			edit(t, d, string(path)+"="+secret)
			expectChanges(t, d, string(path)+" changed")
			w := Write{Changes: d.Changes(), Secrets: d.Secrets()}
			if shown := fmt.Sprint(ValueOf(w), ValueOf(d.Spec()), d.Get(path), d.Problems(), refused); strings.Contains(shown, "hunter") {
				t.Errorf("%s shows in %s", path, shown)
			}
			if got := w.Value(w.Changes[0]); got != ValueOf(secret) {
				t.Errorf("%s would be sent as %s", path, got)
			}
			if w.VisibleIn(d.Spec(), false) || !w.VisibleIn(d.Spec(), true) {
				t.Errorf("%s must count as written exactly when it was accepted", path)
			}
			d.Revert(f.Path)
			expectChanges(t, d)
		}
	}
	if tried == 0 {
		t.Error("no field is secret")
	}
}

func TestProblemsComeAllAtOnce(t *testing.T) {
	p := webPool()
	p.Caps.Fixed = map[Path]string{PathImage: "it is pinned"}
	var got []Path
	problems := edit(t, NewDraft(p), "size.min=9", "image=x", "labels.a b=c", "taints=a:NoSchedule,a=b:NoSchedule").Problems()
	for _, problem := range problems {
		got = append(got, problem.Path)
	}
	slices.Sort(got)
	if !slices.Equal(got, []Path{PathImage, "labels.a b", PathMin, PathTaints}) || !strings.Contains(problems.Error(), "it is pinned") {
		t.Errorf("got %v", problems)
	}
}

func TestAnOldFaultDoesNotBlockAnotherChange(t *testing.T) {
	p := webPool()
	p.Spec.Size.Min = new(9)
	if problems := edit(t, NewDraft(p), "labels.tier=api").Problems(); problems != nil {
		t.Error(problems)
	}
}

func TestACloneIsANewPoolWithTheSameSettings(t *testing.T) {
	d := CloneDraft(webPool(), "web2")
	if ref := d.Pool().Ref; ref.Name != "web2" || ref.ID != "" {
		t.Errorf("got %+v", ref)
	}
	expectChanges(t, d, "size.min unset -> 2", "size.max unset -> 8", "labels.old unset -> x", "labels.tier unset -> web")
}

func TestStaleMeansAThirdValue(t *testing.T) {
	c := Change{Path: PathDesired, From: "4", To: "6"}
	for size, want := range map[int][2]bool{4: {false, false}, 5: {true, false}, 6: {false, true}} {
		spec := Spec{Size: Size{Desired: &size}}
		if got := [2]bool{c.StaleIn(spec), c.VisibleIn(spec)}; got != want {
			t.Errorf("at %d, stale and visible are %v", size, got)
		}
	}
}
