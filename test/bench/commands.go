package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
)

func binarySize(b *bench) []result {
	const limit = 40
	megabytes := func(path string) float64 {
		info, err := os.Stat(path)
		b.check(err)
		return float64(info.Size()) / 1e6
	}
	ours := megabytes(b.binary)
	return []result{{
		what: "stripped binary", ours: fmt.Sprintf("%.1f MB", ours),
		peer:   fmt.Sprintf("k9s: %.0f MB; kubectl: %.0f MB", megabytes(b.peer("k9s")), megabytes(b.peer("kubectl"))),
		target: fmt.Sprint("under ", limit, " MB"), met: ours < limit,
	}}
}

func drainTime(b *bench) []result {
	c, flags := b.cluster(), []string{"drain", "--ignore-daemonsets"}
	lab := c.asFleet()
	b.run(b.kubectl(c, "api-resources")) // fills its discovery cache
	ours := c.timeDrain("ours", func([]string) []*exec.Cmd {
		return []*exec.Cmd{b.poolctl(lab, "drain", "lab/kube-lab/ours", "--all", "--yes", "--timeout", "2m")}
	})
	atOnce := c.timeDrain("parallel", func(nodes []string) (cmds []*exec.Cmd) {
		for _, node := range nodes {
			cmds = append(cmds, b.kubectl(c, append(flags, node)...))
		}
		return cmds
	})
	inTurn := c.timeDrain("serial", func(nodes []string) []*exec.Cmd {
		return []*exec.Cmd{b.kubectl(c, append(flags, nodes...)...)}
	})
	return []result{atMost("drain 10 nodes of 30 pods, preview included", ours,
		fmt.Sprintf("`kubectl drain`: %s; ten at once: %s", inTurn, atOnce),
		"a quarter of the first, and ahead of the second", min(inTurn/4, atOnce))}
}

// timeDrain makes a fresh pool with its own workload and its own spare nodes,
// and times the commands, run side by side, that empty it.
func (c *cluster) timeDrain(pool string, commands func(nodes []string) []*exec.Cmd) seconds {
	const size, deployments = 10, 3
	var full, spare []corev1.Node
	var names []string
	for i := range size {
		full, spare = append(full, newNode(pool, pool, i)), append(spare, newNode(pool, pool+"-spare", i))
		names = append(names, full[i].Name)
	}
	c.addNodes(full)
	for i := range deployments {
		c.deploy(fmt.Sprint(pool, "-", i), pool, c.sized(100))
	}
	c.awaitDeployments()
	c.addNodes(spare)

	var group errgroup.Group
	cmds, began := commands(names), time.Now()
	for _, cmd := range cmds {
		group.Go(func() error {
			_, err := execute(cmd)
			return err
		})
	}
	c.check(group.Wait())
	took := since(began)

	for _, name := range names {
		if left := c.pods("spec.nodeName=" + name); len(left) > 0 {
			c.Fatalf("%s still holds %d pods after its drain", name, len(left))
		}
	}
	c.awaitDeployments()
	return took
}

func magnumList(b *bench) []result {
	dir := b.lab("magnum-lab", "MAGNUM_LAB_PORTS="+b.freePorts(3))
	clouds := "OS_CLIENT_CONFIG_FILE=" + filepath.Join(dir, "clouds.yaml")
	lab := b.fleetOf("[accounts.lab]\ncloud = 'magnum'\nos_cloud = 'lab'\n", clouds)
	times := inTurns(b, 5,
		func(b *bench) seconds { return b.timeListing(b.poolctl(b.uncached(lab), "list"), "lab/staging/web") },
		func(b *bench) seconds {
			cmd := b.subject(lab.home, "/usr/bin/openstack", "--os-cloud", "lab", "coe", "nodegroup", "list", "prod")
			cmd.Env = append(cmd.Env, clouds)
			return b.timeListing(cmd, "default-worker")
		})
	return []result{atMost("`list` of the whole Magnum lab", times[0],
		"`openstack coe nodegroup list`, one cluster: "+times[1].String(), "half", times[1]/2)}
}

// timeListing times a command, which must print an expected row.
func (b *bench) timeListing(cmd *exec.Cmd, expected string) seconds {
	done := b.run(cmd)
	if !strings.Contains(done.stdout, expected) {
		b.Fatalf("%s did not list %s:\n%s", cmd, expected, done.stdout)
	}
	return seconds(done.took.Seconds())
}
