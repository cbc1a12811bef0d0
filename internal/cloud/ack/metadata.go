package ack

import (
	"context"
	"encoding/json"
	"net/http"

	"example.com/poolctl/internal/cloud"
)

const metadataURL = "http://100.100.100.200"

// metadata gets the key of the instance's role, which it looks up when none is named.
type metadata struct{ base, role string }

func (m metadata) key(ctx context.Context) (key accessKey, err error) {
	const roles = "/latest/meta-data/ram/security-credentials/"
	token, err := m.fetch(ctx, http.MethodPut, "/latest/api/token", http.Header{"X-Aliyun-Ecs-Metadata-Token-Ttl-Seconds": {"60"}})
	if err != nil {
		return key, err
	}
	header := http.Header{"X-Aliyun-Ecs-Metadata-Token": {token}}
	if m.role == "" {
		if m.role, err = m.fetch(ctx, http.MethodGet, roles, header); err != nil {
			return key, err
		}
	}
	text, err := m.fetch(ctx, http.MethodGet, roles+escape(m.role), header)
	if err == nil && json.Unmarshal([]byte(text), &key) != nil {
		err = cloud.Errorf(cloud.Credentials, "the metadata service's reply is not a key")
	}
	return key, err
}

func (m metadata) fetch(ctx context.Context, method, path string, header http.Header) (string, error) {
	status, text, err := cloud.AskMetadata(ctx, method, m.base+path, header)
	if err == nil && status != http.StatusOK {
		err = cloud.Errorf(cloud.Credentials, "the metadata service answered HTTP %d; check that the instance has a RAM role", status)
	}
	return text, err
}
