package cce

import (
	"context"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"example.com/poolctl/internal/cloud"
)

// metadata is the URL of the service that gives an instance the keys of its IAM agency.
type metadata string

const instanceMetadata metadata = "http://169.254.169.254"

func (m metadata) keys(ctx context.Context) (credentials, time.Time, error) {
	status, token, err := cloud.AskMetadata(ctx, http.MethodPut, string(m)+"/meta-data/latest/api/token", http.Header{"X-Metadata-Token-Ttl-Seconds": {"60"}})
	if err != nil {
		return credentials{}, time.Time{}, err
	}
	header := http.Header{}
	if status == http.StatusOK { // older deployments issue no token, and want none
		header.Set("X-Metadata-Token", token)
	}
	status, text, err := cloud.AskMetadata(ctx, http.MethodGet, string(m)+"/openstack/latest/securitykey", header)
	issued := gjson.Get(text, "credential")
	keys := credentials{access: issued.Get("access").Str, secret: issued.Get("secret").Str, token: issued.Get("securitytoken").Str}
	expires := issued.Get("expires_at").Time()
	if err == nil && (keys.access == "" || keys.secret == "" || expires.IsZero()) {
		err = cloud.Errorf(cloud.Credentials, "the metadata service gave no keys (HTTP %d); check that the instance has an IAM agency", status)
	}
	return keys, expires, err
}
