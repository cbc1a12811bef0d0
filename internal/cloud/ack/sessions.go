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
		key, err := base.Current(ctx)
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

// savedSignIn reads the key of a browser sign-in afresh, since the CLI renews it in the file.
func (p profile) savedSignIn(context.Context) (accessKey, error) {
	file, err := readProfiles(p.file.path)
	if err != nil {
		return accessKey{}, cloud.Errorf(cloud.Credentials, "cannot read the credentials: %v", err)
	}
	if p, err = file.find(p.Name); err != nil {
		return accessKey{}, err
	}
	key := p.key()
	if p.TokenExpires == 0 {
		return key, nil
	}
	if key.Expires = time.Unix(p.TokenExpires, 0); key.Expires.Before(time.Now()) {
		return accessKey{}, cloud.Errorf(cloud.Credentials, "%s: the sign-in has expired; renew it with aliyun sts GetCallerIdentity", p.source())
	}
	return key, nil
}

// fromURI gets keys from a service of the user's own, whose replies are never quoted.
func fromURI(client *cloud.Client, source *url.URL) keySource {
	return func(ctx context.Context) (key accessKey, err error) {
		err = client.Read(ctx, func() error {
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, source.String(), nil)
			if err != nil {
				return cloud.Unsendable(err)
			}
			reply, err := client.Do(request)
			if err != nil || reply.Status == http.StatusOK && json.Unmarshal(reply.Body, &key) == nil {
				return err
			}
			kind := cloud.KindOfStatus(reply.Status)
			if !kind.Transient() {
				kind = cloud.Credentials
			}
			return cloud.Errorf(kind, "the credentials' URI at %s gave no key (HTTP %d)", source.Host, reply.Status)
		})
		return key, err
	}
}
