package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/config"
	"example.com/poolctl/internal/fleet"
	"example.com/poolctl/internal/kube"
	"example.com/poolctl/internal/ops"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/store"
)

// app is what every command shares: the streams, the environment and the global flags.
type app struct {
	streams
	host cloud.Host

	configFlag, stateDir, kubeContext, logFile string
	readOnly                                   bool
	output                                     format
}

// session is a fleet and the engine that changes it.
type session struct {
	store  *store.Store
	fleet  *fleet.Fleet
	engine *ops.Engine
}

func (a *app) configPath() string {
	return cmp.Or(a.configFlag, config.DefaultPath(a.host.Getenv, a.host.Home))
}

// unconfigured reports whether there is no config, and the user has not named one either.
func (a *app) unconfigured() bool {
	if a.configFlag != "" || a.host.Getenv("POOLCTL_CONFIG") != "" {
		return false
	}
	_, err := os.Stat(a.configPath())
	return errors.Is(err, fs.ErrNotExist)
}

func (a *app) loadConfig() (config.Config, error) {
	if a.kubeContext != "" && a.unconfigured() {
		return config.ForContext("", a.kubeContext), nil
	}
	cfg, err := config.Load(a.configPath(), a.host.Home)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return cfg, usagef("there is no config at %s\nWrite one with `poolctl init`, open one cluster with --context NAME, or try `poolctl demo`.", a.configPath())
	case err != nil:
		return cfg, asUsage(err)
	case a.kubeContext != "":
		return cfg.NarrowedTo(a.kubeContext), nil
	}
	return cfg, nil
}

// open builds a session on the user's config. It makes no request.
func (a *app) open() (*session, error) {
	cfg, err := a.loadConfig()
	if err != nil {
		return nil, err
	}
	return a.openOn(cfg)
}

// openJournals is open for commands that need only the state folder, and so no config.
func (a *app) openJournals() (*session, error) {
	if a.kubeContext == "" && a.unconfigured() {
		return a.openOn(config.Config{})
	}
	return a.open()
}

func (a *app) openOn(cfg config.Config) (*session, error) {
	stateDir := absolute(cmp.Or(a.stateDir, a.host.Getenv("POOLCTL_STATE_DIR"), cfg.StateDir, config.DefaultStateDir(a.host.Getenv, a.host.Home)))
	runner := append([]string{runnerCommand}, pinnedFlags(cfg.Path, stateDir, a.kubeContext, absolute(a.logFile))...)
	return a.assemble(cfg, stateDir, a.host, ops.Detached(runner...))
}

func (a *app) assemble(cfg config.Config, stateDir string, host cloud.Host, launcher ops.Launcher) (*session, error) {
	log, err := a.openLog()
	if err != nil {
		return nil, err
	}
	s := &session{store: store.Open(stateDir)}
	s.fleet = fleet.New(fleet.Options{Config: cfg, Store: s.store, Openers: openers, Host: host, Log: log})
	s.engine = ops.New(ops.Options{Fleet: s.fleet, Store: s.store, ReadOnly: a.readOnly, Who: who(), Launcher: launcher, Log: log})
	return s, nil
}

// openLog returns a logger for --log-file, which stays open until the process ends.
func (a *app) openLog() (*slog.Logger, error) {
	if a.logFile == "" {
		return slog.New(slog.DiscardHandler), nil
	}
	file, err := os.OpenFile(a.logFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, usagef("--log-file: %v", err)
	}
	log := slog.New(slog.NewTextHandler(file, nil)).With("pid", os.Getpid())
	kube.SetLog(log)
	return log, nil
}

// who is user@host, for journals and for colleagues.
func who() string {
	name := cmp.Or(os.Getenv("USER"), fmt.Sprintf("uid %d", os.Getuid()))
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname()
	return name + "@" + cmp.Or(host, "unknown")
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil && path != "" {
		return whole
	}
	return path
}

// pinnedFlags spells those of the global flags that have a value.
func pinnedFlags(configPath, stateDir, kubeContext, logFile string) []string {
	var args []string
	for _, flag := range [][2]string{{"--config", configPath}, {"--state-dir", stateDir}, {"--context", kubeContext}, {"--log-file", logFile}} {
		if flag[1] != "" {
			args = append(args, flag[:]...)
		}
	}
	return args
}

// commandLine spells a command for the user to paste, on the same config and state as this one.
func (a *app) commandLine(args ...string) string {
	words := append(args, pinnedFlags(a.configFlag, a.stateDir, a.kubeContext, "")...)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return "poolctl " + strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// read returns the one pool that a name means, read afresh.
func (s *session) read(ctx context.Context, name pool.Name) (pool.Pool, error) {
	if name.Pool == pool.AllPools {
		return pool.Pool{}, usagef("%s stands for several pools; name one of them", name)
	}
	ref, err := s.fleet.Resolve(ctx, name)
	if err != nil {
		return pool.Pool{}, err
	}
	return s.fleet.Get(ctx, ref)
}

// openPool opens a session and reads the pool that an argument names.
func (a *app) openPool(ctx context.Context, arg string) (*session, pool.Pool, error) {
	name, err := pool.ParseName(arg)
	if err != nil {
		return nil, pool.Pool{}, asUsage(err)
	}
	s, err := a.open()
	if err != nil {
		return nil, pool.Pool{}, err
	}
	p, err := s.read(ctx, name)
	return s, p, err
}
