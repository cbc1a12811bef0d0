package e2e

import (
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"example.com/poolctl/internal/sim"
	"example.com/poolctl/test/term"
)

const web = "hangzhou/prod/web"

func TestEveryPoolsOwnSpecPlansNoChange(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	for _, p := range decode[[]listed](o.run("list", "-o", "json").exits(0)) {
		spec := o.run("get", p.Ref, "-o", "toml").exits(0).stdout
		plan := decode[object](o.pipe(spec, "apply", "-f", "-", "-o", "json").exits(0))
		if string(plan["changes"]) != "[]" || string(plan["steps"]) != "[]" {
			t.Errorf("%s plans %s and %s", p.Ref, plan["changes"], plan["steps"])
		}
	}
	o.wantNothingSent()
}

func TestBadSpecsSendNothing(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	bad := o.write("bad.toml", "pool = '"+web+"'\nimagee = 'x'\n[size]\nmax = 'many'\n[cce]\nos = 'x'\n")
	o.run("apply", "-f", bad, "--yes").exits(2, "line 2: imagee", "line 4: size.max", "line 6: cce.os")
	o.pipe("# "+strings.Repeat("x", 1<<20), "apply", "-f", "-", "--yes").exits(2, "1 MiB")
	o.run("apply", "-f", "absent.toml").exits(2, "absent.toml")
	o.run("update", web, "--set", "size.max=x", "--set", "labels.a b=c", "--yes").exits(2, "size.max", "labels.a b")
	o.wantNothingSent()
}

func TestApplyCreatesAndDeleteDeletes(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	spec := strings.NewReplacer("private/prod/web", "private/prod/copy", "\n", "\r\n").Replace(o.run("get", "private/prod/web", "-o", "toml").exits(0).stdout)
	spec, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(spec) // as PowerShell saves it
	created := o.run("apply", "-f", o.write("copy.toml", spec), "--yes").exits(0, "Create private/prod/copy")
	if strings.Contains(created.stderr, "unset ->") || strings.Contains(created.stderr, "(fixed)") {
		t.Errorf("a new pool's fields are shown as changes:\n%s", created.stderr)
	}
	o.wantSize("private/prod/copy", 4)

	for _, typed := range []string{"y", "copy"} {
		terminal := o.terminal("delete", "copy")
		terminal.Await("Type copy to confirm")
		terminal.Type(typed, term.Enter)
		if code := terminal.Wait(); (code == 0) != (typed == "copy") {
			t.Fatalf("exit %d after typing %q:\n%s", code, typed, terminal.Screen())
		}
	}
	o.run("get", "private/prod/copy").exits(2)
}

func TestApplyFromAPipeAsksAtTheTerminal(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	cmd := o.command("apply", "-f", "-")
	cmd.Stdin = strings.NewReader("pool = '" + web + "'\nlabels.tier = 'front'\n")
	terminal := term.Start(t, cmd, 80, 24)
	terminal.Await("labels.tier", "Go ahead?")
	terminal.Type("y", term.Enter)
	if code := terminal.Wait(); code != 0 {
		t.Fatalf("exit %d:\n%s", code, terminal.Screen())
	}
	o.run("get", web, "-o", "toml").exits(0, `tier = "front"`, `"example.com/pool" = "web"`)
}

func TestEditReopensOnAMistakeAndKeepsTheText(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	// This editor makes a mistake, and mends it only once it is shown the error.
	o.env = append(o.env, "EDITOR=sh "+o.write("editor", `
if grep -q '^#! size.max: must be a whole number' "$1"; then edit='s/^max = "many"/max = 25/'; else edit='s/^max = 20$/max = "many"/'; fi
sed "$edit" "$1" > "$HOME/edited" && cat "$HOME/edited" > "$1"`))
	declined := o.terminal("edit", web)
	declined.Await("20 -> 25", "Go ahead?")
	declined.Type("n", term.Enter)
	kept := declined.AwaitMatch(`(?s)kept in (.*?\.toml)`)[1]
	kept = regexp.MustCompile(`\s`).ReplaceAllString(kept, "")
	o.wantNothingSent()
	o.run("apply", "-f", kept, "--dry-run").exits(0, "20 -> 25")

	confirmed := o.terminal("edit", web)
	confirmed.Await("Go ahead?")
	confirmed.Type("y", term.Enter)
	code := confirmed.Wait()
	if left, _ := filepath.Glob(filepath.Join(o.home, "tmp", "*")); code != 0 || len(left) != 1 {
		t.Errorf("exit %d, leaving %v:\n%s", code, left, confirmed.Screen())
	}
	o.run("get", web, "-o", "toml").exits(0, "max = 25")
}

func TestSecretsAppearNowhere(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	script := base64.StdEncoding.EncodeToString([]byte("echo a script of the user's own"))
	const password = "Us3r-pass!word"
	log := filepath.Join(o.home, "poolctl.log")
	run := func(args ...string) result { return o.run(append(args, "--log-file", log)...) }
	o.env = append(o.env, "SCRIPT="+script)

	for _, p := range decode[[]listed](run("list", "-o", "json").exits(0)) {
		run("get", p.Ref, "-o", "wide").exits(0)
		run("get", p.Ref, "-o", "toml").exits(0)
		run("nodes", p.Ref, "-o", "json").exits(0)
	}
	for _, pool := range []string{"hangzhou/staging/apps", "singapore/prod/general", "private/prod/web", "gcp/analytics/workers"} {
		run("scale", pool, "+1", "--yes", "-o", "json").exits(0)
	}
	run("update", web, "--set", "ack.node.user_data="+script, "--yes").exits(2, "--secret-env")
	run("update", web, "--secret-env", "ack.node.user_data="+script, "--yes").exits(2, "empty")
	run("update", web, "--secret-file", "ack.node.user_data="+script, "--yes").exits(2, "cannot be read")
	run("update", web, "--secret-env", "ack.node.user_data=SCRIPT", "--yes", "-o", "json").exits(0, "changed")

	terminal := o.terminal("update", web, "--secret", "ack.login.password", "--unset", "ack.login.key_pair", "--log-file", log)
	terminal.Await("not shown")
	terminal.Type(password, term.Enter)
	terminal.Await("Go ahead?")
	terminal.Type("y", term.Enter)
	terminal.Await("Done")
	var sent string
	for _, write := range o.fleet.Clouds["hangzhou"].Writes() {
		sent += string(write.Body)
	}
	if !strings.Contains(sent, script) || !strings.Contains(sent, password) {
		t.Errorf("the secrets did not reach the cloud:\n%s", sent)
	}

	for _, op := range o.operations() {
		run("ops", "show", op.ID).exits(0)
	}
	run("ops", "report").exits(0)
	run("doctor")
	for _, cloud := range o.fleet.Clouds {
		cloud.Inject(func(sim.Request) sim.Fault { return sim.Expired })
	}
	run("list").exits(4)

	places := map[string]string{"the output": o.transcript.String(), "the screen": terminal.Output()}
	for _, root := range []string{o.stateDir, log} {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				text, _ := os.ReadFile(path)
				places[path] = string(text)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if places[log] == "" || len(places) < 10 {
		t.Errorf("only %d places were searched", len(places))
	}
	for place, text := range places {
		for _, secret := range []string{sim.Marker, script, password} {
			if i := strings.Index(text, secret); i >= 0 {
				t.Errorf("%s holds %q", place, text[max(i-80, 0):i+len(secret)])
			}
		}
	}
}

func TestASecretIsNeverSentEmptyOrAsAPlaceholder(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	script := base64.StdEncoding.EncodeToString([]byte("echo again"))
	fromFile := []string{"update", web, "--secret-file", "ack.node.user_data=" + o.write("script", script+"\r\n"), "--yes"}
	o.refuseWrites("hangzhou", func() { o.run(fromFile...).exits(1) })
	o.run("ops", "resume", o.operations()[0].ID, "--yes").exits(3, "set ack.node.user_data again")
	terminal := o.terminal("update", web, "--secret", "ack.node.user_data")
	terminal.Await("not shown")
	terminal.Type(term.Enter)
	if code := terminal.Wait(); code != 2 {
		t.Errorf("exit %d after an empty secret:\n%s", code, terminal.Screen())
	}
	o.wantNothingSent()
	o.run(fromFile...).exits(0)
	if stored := o.fleet.Clouds["hangzhou"].Document("prod", "web"); !strings.Contains(string(stored), `"`+script+`"`) {
		t.Errorf("the cloud holds %s", stored)
	}
}
