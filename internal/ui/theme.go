package ui

import (
	"cmp"
	"io"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"example.com/poolctl/internal/pool"
)

// tone is what a piece of text means; the theme decides how that looks.
type tone int

const (
	plain tone = iota
	strong
	faint
	accent
	good
	warn
	bad
	caret
	tones
)

// theme is what the terminal can show.
type theme struct {
	styled, ascii bool
	// on and off are the sequences around text in each tone.
	on, off [tones]string
}

func newTheme(getenv func(string) string) theme {
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")))
	terminal := getenv("TERM")
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetColorProfile(termenv.ANSI)
	style := renderer.NewStyle()
	t := theme{
		styled: getenv("NO_COLOR") == "" && terminal != "" && terminal != "dumb" && !strings.HasPrefix(terminal, "vt"),
		ascii:  !strings.Contains(strings.ReplaceAll(locale, "-", ""), "utf8"),
	}
	// These read on white and on black, so the background need not be asked for. Yellow, cyan and
	// green fade on the one, and the dark shades on the other. Green is therefore kept for bars and ticks.
	styles := map[tone]lipgloss.Style{
		strong: style.Bold(true),
		faint:  style.Faint(true),
		accent: style.Foreground(lipgloss.ANSIColor(termenv.ANSIBrightBlue)).Bold(true),
		good:   style.Foreground(lipgloss.ANSIColor(termenv.ANSIGreen)),
		warn:   style.Foreground(lipgloss.ANSIColor(termenv.ANSIBrightMagenta)).Bold(true),
		bad:    style.Foreground(lipgloss.ANSIColor(termenv.ANSIBrightRed)).Bold(true),
		caret:  style.Reverse(true),
	}
	for tone, style := range styles { // rendered once, since doing so for each span doubles a frame's cost
		t.on[tone], t.off[tone], _ = strings.Cut(style.Render("*"), "*")
	}
	return t
}

// The only glyphs beyond ASCII. Each has a stand-in of the same width.
const (
	glyphFull     = "■"
	glyphEmpty    = "·"
	glyphRule     = "─"
	glyphDivider  = "│"
	glyphEllipsis = "…"
)

var asciiGlyphs = strings.NewReplacer(glyphFull, "#", glyphEmpty, "-", glyphRule, "-", glyphDivider, "|", glyphEllipsis, "~")

// paint writes one line. All text passes through here, so none can carry an escape sequence.
func (t *theme) paint(out *strings.Builder, l line) {
	for _, s := range l {
		text := pool.Clean(s.text)
		if t.ascii {
			text = asciiGlyphs.Replace(text)
		}
		switch {
		case t.styled && s.tone != plain && text != "":
			text = t.on[s.tone] + text + t.off[s.tone]
		case s.tone == caret && text == " ":
			text = "_"
		case s.tone == caret:
			text = "|" + text
		}
		out.WriteString(text)
	}
}
