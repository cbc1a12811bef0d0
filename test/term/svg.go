package term

import (
	"fmt"
	"html"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

// The picture's measures, in pixels.
const (
	cellWidth, cellHeight = 9, 19
	margin                = 12
)

// palette is a dark theme for the eight basic colours.
var palette = [...]string{"#484f58", "#ff7b72", "#56d364", "#e3b341", "#79c0ff", "#d2a8ff", "#56d4dd", "#e6edf3"}

// SVG draws what is on the screen now.
func (term *Terminal) SVG(title string) string {
	term.mu.Lock()
	defer term.mu.Unlock()
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" fill="%[3]s" font-size="15"`+
		` font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace">
<title>%[4]s</title>
<rect width="100%%" height="100%%" rx="8" fill="#161b22"/>
`, term.screen.Width()*cellWidth+2*margin, term.screen.Height()*cellHeight+2*margin, palette[ansi.White], html.EscapeString(title))
	for y := range term.screen.Height() {
		fmt.Fprintf(&svg, `<text y="%d">`, margin+(y+1)*cellHeight-5)
		for x := 0; x < term.screen.Width(); {
			x += max(1, term.drawWord(&svg, x, y))
		}
		svg.WriteString("</text>\n")
	}
	return svg.String() + "</svg>\n"
}

// drawWord draws the cells from x up to a space or a change of style, and returns how many there were.
// Each character is placed by itself, so that columns line up in whichever font the reader has.
func (term *Terminal) drawWord(svg *strings.Builder, x, y int) int {
	first := term.screen.CellAt(x, y)
	var word string
	var places []string
	end := x
	for cell := first; cell != nil && strings.TrimSpace(cell.Content) != "" && cell.Style.Equal(&first.Style); cell = term.screen.CellAt(end, y) {
		word, places = word+cell.Content, append(places, fmt.Sprint(margin+end*cellWidth))
		end += max(1, cell.Width)
	}
	if word != "" {
		fmt.Fprintf(svg, `<tspan x="%s"%s>%s</tspan>`, strings.Join(places, " "), attributes(first.Style), html.EscapeString(word))
	}
	return end - x
}

func attributes(style uv.Style) (text string) {
	if colour, basic := style.Fg.(ansi.BasicColor); basic {
		text += fmt.Sprintf(` fill="%s"`, palette[int(colour)%len(palette)])
	}
	if style.Attrs&uv.AttrBold != 0 {
		text += ` font-weight="bold"`
	}
	if style.Attrs&uv.AttrFaint != 0 {
		text += ` fill-opacity=".6"`
	}
	return text
}
