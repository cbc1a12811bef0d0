package specfile

import (
	"errors"
	"slices"
	"strings"

	"example.com/poolctl/internal/pool"
)

// Set makes the edits of --set (each PATH=VALUE) and --unset in the draft. It
// refuses a secret's value, which other users could read among the arguments.
// The error is pool.Problems, with the draft's own.
func Set(d *pool.Draft, assignments, unset []string) error {
	var problems pool.Problems
	note := func(err error) {
		if problem, ok := errors.AsType[pool.Problem](err); ok {
			problems = append(problems, problem)
		}
	}
	for _, path := range unset {
		note(d.Assign(pool.Path(strings.TrimSpace(path)), pool.Unset))
	}
	for _, assignment := range assignments {
		note(set(d, assignment, unset))
	}
	if problems = append(problems, d.Problems()...); len(problems) > 0 {
		return problems
	}
	return nil
}

func set(d *pool.Draft, assignment string, unset []string) error {
	name, text, hasValue := strings.Cut(assignment, "=")
	path := pool.Path(strings.TrimSpace(name))
	field, err := pool.Lookup(d.Fields(), path)
	_, isEntry := field.MapKey()
	switch {
	case err != nil:
		return pool.Problem{Path: path, Message: unknownKey(d, path, err).Error()}
	case field.Secret:
		return pool.Problem{Path: field.Path, Message: "is secret, and other users can read a command's arguments; give it with --secret, --secret-env or --secret-file"}
	case slices.ContainsFunc(unset, func(other string) bool { return strings.TrimSpace(other) == string(path) }):
		return pool.Problem{Path: field.Path, Message: "is given to both --set and --unset"}
	case !hasValue || strings.TrimSpace(text) == "" && !isEntry:
		// An empty shell variable must not clear a field unnoticed.
		return pool.Problem{Path: field.Path, Message: "has no value; write --set PATH=VALUE, or clear it with --unset"}
	}
	return d.Set(path, text)
}
