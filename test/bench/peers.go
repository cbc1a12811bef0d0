package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

const k9sVersion, kubectlVersion = "0.50.18", "1.34.3"

// peer returns the path of k9s or kubectl, which it installs beside the labs' programs the first time.
func (b *bench) peer(program string) string {
	cache, err := os.UserCacheDir()
	b.check(err)
	cache = filepath.Join(cache, "poolctl-lab")
	prefix := filepath.Join(cache, "k9s-"+k9sVersion+"-kubectl-"+kubectlVersion)
	if _, err := os.Stat(filepath.Join(prefix, ".complete")); err != nil {
		log.Printf("installing k9s and kubectl from conda-forge into %s", prefix)
		b.check(os.RemoveAll(prefix))
		b.run(b.tool("micromamba", "create", "-q", "-y", "-r", filepath.Join(cache, "mamba"), "-p", prefix,
			"--override-channels", "-c", "conda-forge", "k9s="+k9sVersion, "kubernetes-client="+kubectlVersion))
		b.write(prefix, ".complete", "")
	}
	return filepath.Join(prefix, "bin", program)
}

// k9s opens the list of nodes. It keeps its settings and discovery cache in home.
func (b *bench) k9s(c *cluster, home string, countPods bool) *exec.Cmd {
	b.write(home, "config.yaml", fmt.Sprintf("k9s:\n  skipLatestRevCheck: true\n  disablePodCounting: %t\n", !countPods))
	cmd := b.subject(home, b.peer("k9s"), "--kubeconfig", c.kubeconfig, "--splashless", "-c", "nodes")
	cmd.Env = append(cmd.Env, "K9S_CONFIG_DIR="+home, "K9S_LOGS_DIR="+home)
	return cmd
}

func (b *bench) kubectl(c *cluster, args ...string) *exec.Cmd {
	return b.subject(c.dir, b.peer("kubectl"), append([]string{"--kubeconfig", c.kubeconfig}, args...)...)
}
