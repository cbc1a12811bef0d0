package magnum

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
)

// microversion is the first that resizes to zero. Later ones rename fields.
const microversion = "1.10"

// session is one Keystone token, and the services that it opens.
type session struct {
	magnum *gophercloud.ServiceClient
	// heat is nil where the catalog has none that can be expected to answer.
	heat              *gophercloud.ServiceClient
	region, projectID string
	renewAt           time.Time
}

// signIn returns the current session, or makes one. Concurrent callers share
// one attempt, so that a wrong password counts once against a lockout.
func (a *api) signIn(ctx context.Context) (*session, error) {
	if s := a.session.Load(); s != nil && time.Now().Before(s.renewAt) {
		return s, nil
	}
	var s *session
	err := a.client.Read(ctx, func() error {
		select {
		case result := <-a.logins.DoChan("", func() (any, error) { return a.authenticate(context.WithoutCancel(ctx)) }):
			s, _ = result.Val.(*session)
			return result.Err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return s, err
}

// authenticate leaves gophercloud's own renewal off, since that would repeat a write.
func (a *api) authenticate(ctx context.Context) (*session, error) {
	auth := a.credentials.auth
	provider := &gophercloud.ProviderClient{HTTPClient: *a.client.HTTP}
	provider.UserAgent.Prepend("poolctl")
	keystone := &gophercloud.ServiceClient{ProviderClient: provider, Endpoint: auth.IdentityEndpoint}

	var result gophercloud.Result
	if auth.TokenID != "" && *auth.Scope == (gophercloud.AuthScope{}) {
		provider.SetToken(auth.TokenID)
		result = tokens.Get(ctx, keystone, auth.TokenID).Result
	} else {
		result = tokens.Create(ctx, keystone, &auth).Result
	}
	if result.Err != nil {
		failure := translate(result.Err)
		switch failure.Kind {
		case cloud.Credentials:
			failure.Message = "Keystone rejected " + a.credentials.source + ": " + failure.Message
		case cloud.NotFound: // an unknown token or credential, and never a missing pool
			failure.Kind, failure.Message = cloud.Credentials, "Keystone does not know "+a.credentials.source
			if auth.TokenID != "" {
				failure.Message = "the token in " + a.credentials.source + " has expired, or Keystone never issued it"
			}
		}
		return nil, failure
	}
	var token struct {
		Project   tokens.Project        `json:"project"`
		Catalog   []tokens.CatalogEntry `json:"catalog"`
		IssuedAt  time.Time             `json:"issued_at"`
		ExpiresAt time.Time             `json:"expires_at"`
	}
	id := result.Header.Get("X-Subject-Token")
	if id == "" || result.ExtractIntoStructPtr(&token, "token") != nil {
		return nil, cloud.Unreadable(http.StatusCreated)
	}
	a.client.Hide(id)
	provider.SetToken(id)
	if token.Project.ID == "" {
		return nil, cloud.Errorf(cloud.Credentials, "%s: no project is named; set project_name (OS_PROJECT_NAME)", a.credentials.source)
	}

	// The lifetime is Keystone's own difference, so a wrong clock here does no harm.
	lifetime := min(token.ExpiresAt.Sub(token.IssuedAt), 24*time.Hour)
	s := &session{projectID: token.Project.ID, renewAt: time.Now().Add(cmp.Or(lifetime, time.Hour) * 9 / 10)}
	if err := a.locate(s, provider, token.Catalog); err != nil {
		return nil, err
	}
	a.session.Store(s)
	return s, nil
}

func (a *api) locate(s *session, provider *gophercloud.ProviderClient, catalog []tokens.CatalogEntry) error {
	address := a.endpoint
	if s.region = a.credentials.region; address == "" {
		magnums := a.endpoints(catalog, "container-infra", "container-infrastructure-management", "container-infrastructure")
		regions := slices.Sorted(maps.Keys(magnums))
		switch {
		case len(regions) == 0:
			return cloud.Errorf(cloud.Invalid, "the catalog has no %s endpoint for Magnum (container-infra); check the interface, or set endpoint", a.credentials.access)
		case s.region == "" && len(regions) == 1:
			s.region = regions[0]
		case magnums[s.region] == "":
			return cloud.Errorf(cloud.Invalid, "set region to one that has Magnum: %s", pool.Few(regions))
		}
		address = magnums[s.region]
		if heat := a.endpoints(catalog, "orchestration")[s.region]; heat != "" {
			s.heat = &gophercloud.ServiceClient{ProviderClient: provider, Endpoint: gophercloud.NormalizeURL(heat)}
		}
	}
	address = strings.TrimSuffix(gophercloud.NormalizeURL(address), "v1/") + "v1/"
	s.magnum = &gophercloud.ServiceClient{ProviderClient: provider, Endpoint: address, Type: "container-infra", Microversion: microversion}
	return nil
}

// endpoints returns a service's URLs by region.
func (a *api) endpoints(catalog []tokens.CatalogEntry, types ...string) map[string]string {
	urls := map[string]string{}
	for _, service := range catalog {
		for _, e := range service.Endpoints {
			if slices.Contains(types, service.Type) && e.Interface == a.credentials.access {
				urls[cmp.Or(e.RegionID, e.Region)] = e.URL
			}
		}
	}
	return urls
}
