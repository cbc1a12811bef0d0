package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/poolctl/internal/config"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/words"
)

// funcFlag is a flag that hands its text to a function, and has no default to show.
type funcFlag struct {
	kind string
	set  func(text string) error
}

func (f funcFlag) Type() string          { return f.kind }
func (f funcFlag) String() string        { return "" }
func (f funcFlag) Set(text string) error { return f.set(strings.TrimSpace(text)) }

func countFlag(least int, set func(int)) funcFlag {
	return funcFlag{"N", func(text string) error {
		n, err := words.ParseCount(text, least)
		set(n)
		return err
	}}
}

func durationFlag(set func(time.Duration)) funcFlag {
	return funcFlag{"duration", func(text string) error {
		d, err := config.ParseDuration(text)
		set(d)
		return err
	}}
}

// timeoutFlag refuses zero, which to kubectl means no limit: here every wait has one.
func timeoutFlag(timeout *time.Duration) funcFlag {
	return funcFlag{"duration", func(text string) (err error) {
		if *timeout, err = config.ParseDuration(text); err == nil && *timeout == 0 {
			return errors.New("every wait has a deadline; give a long one, such as 12h")
		}
		return err
	}}
}

// gracePeriodFlag also takes kubectl's form: seconds, with -1 for each pod's own.
func gracePeriodFlag(period **time.Duration) funcFlag {
	return funcFlag{"duration", func(text string) error {
		if text == "-1" {
			*period = nil
			return nil
		}
		if _, err := strconv.Atoi(text); err == nil {
			text += "s"
		}
		return durationFlag(func(d time.Duration) { *period = &d }).Set(text)
	}}
}

// sinceFlag takes a length of time before now, or a moment, on the user's clock unless it names a zone.
func sinceFlag(since *time.Time) funcFlag {
	return funcFlag{"time", func(text string) error {
		for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
			if moment, err := time.ParseInLocation(layout, text, time.Local); err == nil {
				*since = moment
				return nil
			}
		}
		d, err := config.ParseDuration(text)
		if err != nil {
			return fmt.Errorf("%w, or give a moment such as 2026-03-01T22:00:00Z", err)
		}
		*since = time.Now().Add(-d)
		return nil
	}}
}

// addOptionFlags makes a flag of each call option that any of the verbs takes.
func addOptionFlags(cmd *cobra.Command, options *pool.Options, verbs []pool.Verb) {
	for _, f := range pool.OptionFields() {
		if !slices.ContainsFunc(f.Verbs, func(v pool.Verb) bool { return slices.Contains(verbs, v) }) {
			continue
		}
		flag := cmd.Flags().VarPF(funcFlag{flagKind(f.Kind), func(text string) error {
			v, err := f.Parse(text)
			if err == nil {
				err = f.Check(v)
			}
			if err != nil {
				return err
			}
			return options.Set(f.Path, v)
		}}, optionFlagName(f), "", optionUsage(f))
		flag.Annotations = map[string][]string{headingAnnotation: {cloudFlags}}
		if f.Kind == pool.Bool {
			flag.NoOptDefVal = "true"
		}
		completeFlag(cmd, flag.Name, cobra.FixedCompletions(slices.Concat(f.Choices, f.Hints), cobra.ShellCompDirectiveNoFileComp))
	}
}

func optionFlagName(f pool.Field) string {
	return strings.NewReplacer("_", "-", ".", "-").Replace(string(f.Path))
}

func flagKind(kind pool.Kind) string {
	switch kind {
	case pool.Bool:
		return "bool"
	case pool.Int, pool.Float:
		return "N"
	case pool.Text:
		return "text"
	default:
		return "list"
	}
}

func optionUsage(f pool.Field) string {
	usage := pool.OptionCloud(f) + ": " + strings.TrimSuffix(f.Help, ".")
	if limits := f.Describe(); limits != "" {
		usage += " (" + limits + ")"
	}
	return strings.ReplaceAll(usage, "`", "'")
}
