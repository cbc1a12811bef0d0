package ui

import (
	"strings"

	textcursor "github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"example.com/poolctl/internal/pool"
)

// input is one line of text being typed.
type input struct {
	editor textinput.Model
	// A secret is kept to the byte, line breaks included, and never drawn.
	masked bool
	secret []rune
	// proposed text is replaced by the first character typed.
	proposed bool
	// changed, if set, is called after each edit.
	changed func()
	// last is the key that made the latest edit.
	last tea.KeyMsg
}

func newInput(text string) *input {
	in := &input{editor: textinput.New()}
	in.editor.Cursor.SetMode(textcursor.CursorStatic)
	in.editor.KeyMap.Paste.SetEnabled(false) // it would run a clipboard program
	in.editor.Focus()
	in.set(text)
	return in
}

func (in *input) text() string {
	if in.masked {
		return string(in.secret)
	}
	return in.editor.Value()
}

func (in *input) set(text string) {
	in.editor.SetValue(text)
	in.editor.CursorEnd()
}

func (in *input) press(key tea.KeyMsg) {
	before := in.text()
	if in.proposed && printable(key) {
		in.set("")
	}
	in.proposed, in.last = false, key
	switch {
	case !in.masked:
		in.editor, _ = in.editor.Update(key)
	case printable(key):
		// Terminals paste a line break as a carriage return.
		in.secret = append(in.secret, []rune(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(key.Runes)))...)
	case key.Type == tea.KeyCtrlU:
		in.secret = nil
	case key.Type == tea.KeyBackspace || key.Type == tea.KeyCtrlH:
		in.secret = in.secret[:max(len(in.secret)-1, 0)]
	}
	if in.changed != nil && in.text() != before {
		in.changed()
	}
}

func printable(key tea.KeyMsg) bool { return key.Type == tea.KeyRunes || key.Type == tea.KeySpace }

// draw shows the text around the caret.
func (in *input) draw(width int) line {
	if in.masked {
		return cat(plain.of(strings.Repeat("*", max(min(len(in.secret), width-1), 0))), caret.of(" "))
	}
	text, at := []rune(in.text()+" "), in.editor.Position()
	before := pool.Clean(string(text[:at]))
	if excess := ansi.StringWidth(before) - (width - 4); excess > 0 {
		before = ansi.TruncateLeft(before, excess+1, glyphEllipsis)
	}
	return cat(strong.of(before), caret.of(string(text[at])), strong.of(strings.TrimSuffix(string(text[at+1:]), " "))).clip(width)
}
