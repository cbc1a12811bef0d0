package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/poolctl/internal/config"
	"example.com/poolctl/internal/sim"
	"example.com/poolctl/test/term"
)

// newcomer has a clouds.yaml and a kubeconfig for the demo's fleet, and no config.
func newcomer(t *testing.T) *operator {
	o := newOperator(t)
	o.configure(func(c *config.Config) {
		clouds, err := os.ReadFile(c.Accounts["private"].CredentialsFile)
		if err != nil {
			t.Fatal(err)
		}
		o.write(".config/openstack/clouds.yaml", string(clouds))
	})
	o.write(".kube/config", string(o.fleet.Clusters["edge/depot"].KubeconfigAs("depot")))
	o.env = append(o.env, "POOLCTL_CONFIG=")
	return o
}

func TestInitThenListShowsThePoolsOfBoth(t *testing.T) {
	t.Parallel()
	o := newcomer(t)
	o.run("init").exits(3, "context depot in ~/.kube/config", "--yes")
	o.run("init", "--dry-run").exits(0, `cloud = "magnum"`)
	o.run("list").exits(2, "poolctl init")
	if added := decode[[]listed](o.run("init", "--yes", "-o", "json").exits(0)); len(added) != 2 || added[0].Cloud != "magnum" {
		t.Errorf("added %+v", added)
	}
	o.run("list").exits(0, "/prod/web", "/depot/cache")
	o.run("init", "--yes").exits(0, "Nothing new")
	if text, err := os.ReadFile(filepath.Join(o.home, ".config/poolctl/config.toml")); err != nil || strings.Contains(string(text), sim.Marker) {
		t.Errorf("%v:\n%s", err, text)
	}
}

func TestInitAtATerminalLetsTheUserChoose(t *testing.T) {
	t.Parallel()
	o := newcomer(t)
	terminal := o.terminal("init")
	terminal.Await("(magnum)", "(kubernetes)")
	terminal.Type(" ", term.Enter)
	if code := terminal.Wait(); code != 0 {
		t.Fatalf("exit %d:\n%s", code, terminal.Screen())
	}
	if listing := o.run("list").exits(0, "/depot/cache"); strings.Contains(listing.stdout, "magnum") {
		t.Errorf("the account that was unticked is there:\n%s", listing.stdout)
	}
}

func TestBackingOutOfInitWritesNothing(t *testing.T) {
	t.Parallel()
	o := newcomer(t)
	terminal := o.terminal("init")
	terminal.Await("(magnum)")
	terminal.Type(term.Esc)
	if code := terminal.Wait(); code != 3 {
		t.Errorf("exit %d:\n%s", code, terminal.Screen())
	}
	o.run("list").exits(2, "there is no config")
}

func TestInitNamesWhatItCannotUse(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(".config/openstack/clouds.yaml", "clouds:\n\tlab: {}\n")
	u.run("init", "--yes").exits(1, "clouds.yaml, line 2", "tabs", "poolctl demo")
	path := u.write(".config/poolctl/config.toml", "refrsh = '1s'\n")
	u.run("init", "--yes").exits(2, path, `"refresh"`)
}

func TestWithNoConfigTheDashboardOffersInitAndTheDemo(t *testing.T) {
	t.Parallel()
	o := newcomer(t)
	terminal := o.terminal()
	terminal.Await("init", "demo")
	terminal.Type(term.Down, term.Enter)
	terminal.Await("hangzhou/prod/web")
	terminal.Type("q")
	terminal.Wait()

	terminal = o.terminal()
	terminal.Await("init", "demo")
	terminal.Type(term.Enter)
	terminal.Await("(magnum)", "(kubernetes)")
	terminal.Type(term.Enter)
	terminal.Await("/prod/web", "/depot/cache")
}

func TestDoctorFailsOnlyForAFailedCheck(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.run("doctor").exits(0, "hangzhou/prod", "may cordon and evict", "covers 1 pool", "0 failed")

	o.fleet.Clouds["gcp"].Inject(func(sim.Request) sim.Fault { return sim.Expired })
	o.run("doctor").exits(1, "FAIL  credentials", "next step", "1 failed")
	type check struct{ Subject, Check, Result, Detail, Next string }
	if c := decode[[]check](o.run("doctor", "-o", "json").exits(1)); !slices.ContainsFunc(c, func(c check) bool {
		return c.Subject == "gcp" && c.Check == "credentials" && c.Result == "failed" && c.Next != ""
	}) {
		t.Errorf("got %+v", c)
	}
	o.wantNothingSent()
}

func TestDoctorNamesTheProxyWithoutItsPassword(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusProxyAuthRequired) }))
	defer proxy.Close()
	address := proxy.Listener.Addr().String()
	o.env = append(o.env, "HTTPS_PROXY=http://me:"+sim.Marker+"@"+address)
	// Loopback is never proxied. This name goes only to the proxy, and is not looked up.
	o.configure(func(c *config.Config) {
		account := c.Accounts["gcp"]
		account.Endpoint = "https://spot.invalid"
		c.Accounts["gcp"] = account
	})
	o.run("doctor").exits(1, "FAIL  proxy", "through "+address+":", "NO_PROXY", "1 failed")
	if strings.Contains(o.transcript.String(), sim.Marker) {
		t.Errorf("a secret shows in:\n%s", &o.transcript)
	}
}
