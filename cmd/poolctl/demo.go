package main

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/config"
	"example.com/poolctl/internal/demo"
	"example.com/poolctl/internal/ops"
)

func newDemo(a *app) *cobra.Command {
	var options demo.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Open the dashboard on a simulated fleet",
		Long: `Open the dashboard on simulated clouds and clusters, served on loopback. It uses
none of your config, credentials or state, and leaves nothing behind.`,
		Example: `  poolctl demo
  poolctl demo --pools 1000 --latency 300ms`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context(), options) },
	}
	flags := cmd.PersistentFlags()
	flags.Var(countFlag(1, func(n int) { options.Pools = n }), "pools", "simulate this many pools in all")
	flags.Var(countFlag(1, func(n int) { options.Nodes = n }), "nodes", "simulate this many nodes in all")
	flags.Var(durationFlag(func(d time.Duration) { options.Latency = d }), "latency", "delay every request by this long")

	var dir string
	serve := &cobra.Command{
		Use:   "serve --dir D",
		Short: "Serve the simulated fleet for other poolctl commands",
		Long: `Serve the simulated fleet until Ctrl-C. D/config.toml appears once it is ready;
pass that to other commands with --config.`,
		Example: `  poolctl demo serve --dir /tmp/fleet &
  poolctl --config /tmp/fleet/config.toml list`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serveDemo(cmd.Context(), dir, options) },
	}
	serve.Flags().StringVar(&dir, "dir", "", "write the config and its credentials into this `folder`")
	addGroup(cmd, "Commands:", serve)
	return cmd
}

func (a *app) demo(ctx context.Context, options demo.Options) error {
	if err := options.Validate(); err != nil {
		return asUsage(err)
	}
	if !a.hasScreen() {
		return usagef("the demo's dashboard needs a terminal; in a script, use `poolctl demo serve --dir D`")
	}
	dir, err := os.MkdirTemp("", "poolctl-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	simulated, err := demo.Start(dir, options)
	if err != nil {
		return err
	}
	defer simulated.Close()
	cfg, err := config.Load(simulated.ConfigPath, dir)
	if err != nil {
		return err
	}
	// With no launcher, operations run in this process and so end with it.
	s, err := a.assemble(cfg, cfg.StateDir, cloud.Host{Getenv: func(string) string { return "" }, Home: dir}, nil)
	if err != nil {
		return err
	}
	defer stopOperations(ctx, s.engine)
	return a.show(ctx, s, "")
}

// stopOperations keeps a runner from writing into a folder that is being removed.
func stopOperations(ctx context.Context, engine *ops.Engine) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	list, _ := engine.List(ops.Filter{}) // whatever fails here ends with the process anyway
	for _, op := range list {
		if op.State == ops.Running && engine.Cancel(op.ID) == nil {
			_, _ = engine.Watch(ctx, op.ID, func(ops.Operation) {})
		}
	}
}

func (a *app) serveDemo(ctx context.Context, dir string, options demo.Options) error {
	if dir == "" {
		return usagef("name a folder for the config with --dir")
	}
	simulated, err := demo.Start(dir, options)
	if err != nil {
		return asUsage(err)
	}
	defer simulated.Close()
	defer os.Remove(simulated.ConfigPath) // its presence means that the fleet answers
	a.say("Serving a simulated fleet until Ctrl-C. Try: poolctl --config %s list", simulated.ConfigPath)
	<-ctx.Done()
	return nil
}
