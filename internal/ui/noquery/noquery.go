// Package noquery stops Bubble Tea from asking the terminal for its background
// colour while the program starts. The question costs a round trip, five
// seconds where nothing answers, and swallows keys that were typed ahead.
//
// It works because Go initialises packages in the order of their import paths,
// and this one sorts before Bubble Tea's.
package noquery

import "github.com/charmbracelet/lipgloss"

// The answer is never used: the 16 ANSI colours suit light and dark themes.
func init() { lipgloss.SetHasDarkBackground(true) }
