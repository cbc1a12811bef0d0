package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"example.com/poolctl/internal/ui"
)

func (a *app) dashboard(cmd *cobra.Command, args []string) error {
	ctx, filter := cmd.Context(), strings.Join(args, " ")
	if !a.hasScreen() {
		if filter != "" && nearestCommand(cmd, filter) != "" {
			return unknownCommand(cmd, filter)
		}
		return usagef("the dashboard needs a terminal; in a script, use `poolctl list`")
	}
	if a.kubeContext == "" && a.unconfigured() {
		return a.welcome(ctx, filter)
	}
	return a.showFleet(ctx, filter)
}

func (a *app) hasScreen() bool { return a.keyboard != nil && isTerminal(a.out) }

func (a *app) showFleet(ctx context.Context, filter string) error {
	s, err := a.open()
	if err != nil {
		return err
	}
	return a.show(ctx, s, filter)
}

func (a *app) show(ctx context.Context, s *session, filter string) error {
	return ui.Run(ctx, ui.Options{
		Fleet: s.fleet, Engine: s.engine, Filter: filter,
		Simulated: s.fleet.Config().Simulated, ReadOnly: a.readOnly, Getenv: a.host.Getenv,
	})
}
