package fleet

import (
	"strings"

	"example.com/poolctl/internal/pool"
)

// Filter keeps the pools that match every word of a query.
type Filter []string

// ParseFilter splits a query into words; letter case does not matter.
func ParseFilter(query string) Filter { return strings.Fields(strings.ToLower(query)) }

// SearchText is what a Filter looks in: the pool's name, id, cloud and state,
// and its nodes' names. A caller that filters often should keep it.
func SearchText(p pool.Pool) string {
	words := append([]string{p.Ref.String(), p.Ref.ID, p.Cloud, string(p.Status.State)}, p.Status.Nodes...)
	return strings.ToLower(strings.Join(words, " "))
}

// Matches reports whether a pool's SearchText holds every word. In a word, * stands for any part of one name.
func (f Filter) Matches(searchText string) bool {
	for _, word := range f {
		if !holds(searchText, word) {
			return false
		}
	}
	return true
}

func holds(text, word string) bool {
	if !strings.Contains(word, "*") {
		return strings.Contains(text, word)
	}
	for name := range strings.SplitSeq(text, " ") {
		if holdsInOrder(name, word) {
			return true
		}
	}
	return false
}

func holdsInOrder(name, pattern string) (found bool) {
	for piece := range strings.SplitSeq(pattern, "*") {
		if _, name, found = strings.Cut(name, piece); !found {
			break
		}
	}
	return found
}
