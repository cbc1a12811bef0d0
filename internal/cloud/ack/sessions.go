package ack

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/textfile"
)

// sts gets short-lived keys for a profile's role.
type sts struct {
	service
	role profile
}

func newSTS(env cloud.Env, p profile) (sts, error) {
	host := "sts.aliyuncs.com"
	if region := strings.TrimSpace(p.STSRegion); region != "" {
		if !regionForm.MatchString(region) {
			return sts{}, cloud.Errorf(cloud.Invalid, "%s: sts_region %q is not a region id", p.source(), region)
		}
		if host = "sts." + region + ".aliyuncs.com"; p.VPC {
			host = "sts-vpc." + region + ".aliyuncs.com"
		}
	}
	endpoint, err := cloud.ParseEndpoint("auth_endpoint", cmp.Or(env.Account.AuthEndpoint, "https://"+host))
	return sts{service{env.Client, endpoint, "2015-04-01"}, p}, err
}

func (s sts) parameters() url.Values {
	values := url.Values{
		"RoleArn":         {strings.TrimSpace(s.role.RoleARN)},
		"RoleSessionName": {cmp.Or(s.role.SessionName, "poolctl")},
		"DurationSeconds": {strconv.Itoa(cmp.Or(s.role.Seconds, 3600))},
	}
	if s.role.Policy != "" {
		values.Set("Policy", s.role.Policy)
	}
	return values
}

func (s sts) assumeRole(base *keyring) keySource {
	return func(ctx context.Context) (accessKey, error) {
		key, err := base.current(ctx)
		if err != nil {
			return accessKey{}, err
		}
		query := s.parameters()
		if s.role.ExternalID != "" {
			query.Set("ExternalId", s.role.ExternalID)
		}
		return s.issue(ctx, get("AssumeRole", "/", query), key)
	}
}

// assumeRoleWithOIDC reads the token each time, since its issuer replaces the file.
func (s sts) assumeRoleWithOIDC(ctx context.Context) (accessKey, error) {
	text, err := textfile.Read(s.role.OIDCTokenFile)
	if err != nil {
		return accessKey{}, cloud.Errorf(cloud.Credentials, "cannot read the OIDC token: %v", err)
	}
	const action = "AssumeRoleWithOIDC"
	token, form := strings.TrimSpace(string(text)), s.parameters()
	s.client.Hide(token)
	form.Set("OIDCProviderArn", s.role.OIDCProvider)
	form.Set("OIDCToken", token)
	query := url.Values{"Action": {action}, "Version": {s.version}, "Format": {"JSON"}, "Timestamp": {time.Now().UTC().Format(dateLayout)}}
	return s.issue(ctx, call{action: action, method: http.MethodPost, path: "/", query: query, form: form}, accessKey{})
}

func (s sts) issue(ctx context.Context, c call, key accessKey) (accessKey, error) {
	reply, err := readAs[struct{ Credentials accessKey }](ctx, s.service, c, key)
	if err != nil && !cloud.KindOf(err).Transient() {
		// Without the role nothing can be read, so polling must stop as for a bad key.
		refused := *cloud.AsError(err)
		refused.Kind, refused.Message = cloud.Credentials, "cannot assume "+s.role.RoleARN+": "+refused.Message
		return accessKey{}, &refused
	}
	return reply.Credentials, err
}

// fromCommand runs a profile's process_command, which prints a profile. Its
// output is never quoted, and its terminal is not ours.
func fromCommand(p profile) keySource {
	const patience, unstatedLife = time.Minute, 10 * time.Minute
	return func(ctx context.Context) (accessKey, error) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		command := exec.CommandContext(ctx, "/bin/sh", "-c", p.Command)
		command.WaitDelay = time.Second
		output, err := command.Output()
		if err != nil {
			return accessKey{}, cloud.Errorf(cloud.Credentials, "%s: process_command failed: %v", p.source(), err)
		}
		var printed struct {
			profile
			Expiration string `json:"expiration"`
		}
		if json.Unmarshal(output, &printed) != nil {
			return accessKey{}, cloud.Errorf(cloud.Credentials, "%s: process_command did not print a profile as JSON", p.source())
		}
		key := printed.key()
		if key.Expires, err = time.Parse(time.RFC3339, printed.Expiration); err != nil {
			key.Expires = time.Now().Add(unstatedLife)
		}
		return key, nil
	}
}

const metadataURL = "http://100.100.100.200"

// metadata gets the key of the instance's role. It has a client of its own:
// the service speaks plain HTTP, and must not be reached through a proxy.
type metadata struct{ base, role string }

func (m metadata) key(ctx context.Context) (key accessKey, err error) {
	const roles = "/latest/meta-data/ram/security-credentials/"
	token, err := m.fetch(ctx, http.MethodPut, "/latest/api/token", "X-aliyun-ecs-metadata-token-ttl-seconds", "60")
	if err != nil {
		return key, err
	}
	if m.role == "" {
		if m.role, err = m.fetch(ctx, http.MethodGet, roles, "X-aliyun-ecs-metadata-token", token); err != nil {
			return key, err
		}
	}
	text, err := m.fetch(ctx, http.MethodGet, roles+escape(m.role), "X-aliyun-ecs-metadata-token", token)
	if err == nil && json.Unmarshal([]byte(text), &key) != nil {
		err = cloud.Errorf(cloud.Credentials, "the metadata service's reply is not a key")
	}
	return key, err
}

func (m metadata) fetch(ctx context.Context, method, path, header, value string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, m.base+path, nil)
	if err != nil {
		return "", cloud.Unsendable(err)
	}
	request.Header.Set(header, value)
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", cloud.Errorf(cloud.Network, "cannot reach the metadata service: %v", err)
	}
	defer reply.Body.Close()
	text, err := textfile.Decode(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		return "", cloud.Errorf(cloud.Credentials, "the metadata service answered HTTP %d; check that the instance has a RAM role", reply.StatusCode)
	}
	return strings.TrimSpace(string(text)), nil
}
