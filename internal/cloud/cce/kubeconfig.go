package cce

import (
	"context"
	"net/http"
	"net/url"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
)

func (a *adapter) Kubeconfig(ctx context.Context, ref pool.Ref) ([]byte, error) {
	oneDay := call{method: http.MethodPost, path: inCluster(ref, "clustercert"), body: []byte(`{"duration":1}`)}
	document, err := a.read(ctx, oneDay, "contexts")
	if err != nil {
		return nil, err
	}
	issued, err := clientcmd.Load([]byte(document.Raw))
	if err != nil {
		return nil, cloud.Errorf(cloud.Unavailable, "the kubeconfig that CCE issued cannot be read") // err may quote the key
	}
	names := []string{"externalTLSVerify", "external", "internal"}
	if a.privateAccess {
		names = []string{"internal"}
	}
	for _, name := range names {
		if cluster, user := access(issued, name); cluster != nil && user != nil {
			return verifiedKubeconfig(issued, cluster, user)
		}
	}
	return nil, cloud.Errorf(cloud.Unavailable, "the kubeconfig that CCE issued has no usable context")
}

func access(config *api.Config, name string) (*api.Cluster, *api.AuthInfo) {
	if c := config.Contexts[name]; c != nil {
		return config.Clusters[c.Cluster], config.AuthInfos[c.AuthInfo]
	}
	return nil, nil
}

// verifiedKubeconfig keeps only inline credentials, and never skips
// verification. CCE's public context does, because the certificate names only
// the private address; so that is the name that the server is held to.
func verifiedKubeconfig(issued *api.Config, cluster *api.Cluster, user *api.AuthInfo) ([]byte, error) {
	verified := &api.Cluster{Server: cluster.Server, CertificateAuthorityData: cluster.CertificateAuthorityData}
	if private, _ := access(issued, "internal"); cluster.InsecureSkipTLSVerify && private != nil {
		verified.CertificateAuthorityData = private.CertificateAuthorityData
		if address, err := url.Parse(private.Server); err == nil {
			verified.TLSServerName = address.Hostname()
		}
	}
	config, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{cloudName: verified},
		AuthInfos:      map[string]*api.AuthInfo{cloudName: {ClientCertificateData: user.ClientCertificateData, ClientKeyData: user.ClientKeyData, Token: user.Token}},
		Contexts:       map[string]*api.Context{cloudName: {Cluster: cloudName, AuthInfo: cloudName}},
		CurrentContext: cloudName,
	})
	if err != nil {
		return nil, cloud.Errorf(cloud.Other, "cannot encode the kubeconfig")
	}
	return config, nil
}
