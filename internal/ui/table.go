package ui

import "slices"

// column describes one column of a table.
type column struct {
	title string
	// least keeps the column from jumping as rows come and go.
	least int
	right bool
	// spare columns give way when room is short, the highest first; zero never does.
	spare int
	// name marks the column that is squeezed when nothing else can give way.
	name bool
	// rest marks a last column that takes whatever room is left.
	rest bool
}

const (
	columnGap = 2
	leastRest = 10
	// A longer name is squeezed before it pushes out the spare columns.
	longName = 40
)

// table lays out a heading and rows, with a pointer at the selected one. It is
// given only the rows on screen, so its cost does not grow with the list.
func table(width int, columns []column, rows [][]line, selected int) []line {
	widths := columnWidths(width-2, columns, rows)
	heading := make([]line, len(columns))
	for i, c := range columns {
		heading[i] = faint.of(c.title)
	}
	lines := make([]line, 0, len(rows)+1)
	for r, cells := range slices.Concat([][]line{heading}, rows) {
		l, pad := pointer(r > 0 && r-1 == selected), 0
		for i, cell := range cells {
			if widths[i] == 0 {
				continue
			}
			if columns[i].name {
				cell = cell.squeeze(widths[i])
			}
			cell = cell.clip(widths[i])
			slack := widths[i] - cell.width()
			if columns[i].right {
				pad, slack = pad+slack, 0
			}
			if cell.width() > 0 {
				l, pad = cat(l, gap(pad), cell), 0
			}
			pad += slack + columnGap
		}
		lines = append(lines, l)
	}
	return lines
}

// columnWidths gives zero to the columns that are left out.
func columnWidths(room int, columns []column, rows [][]line) []int {
	widths, wanted := make([]int, len(columns)), make([]int, len(columns))
	room += columnGap
	for i, c := range columns {
		wanted[i] = c.least
		for _, cells := range rows {
			wanted[i] = max(wanted[i], cells[i].width())
		}
		if wanted[i] == 0 && (c.spare > 0 || c.rest) {
			continue
		}
		wanted[i] = max(wanted[i], len(c.title))
		switch widths[i] = wanted[i]; {
		case c.rest:
			widths[i] = 0
			continue
		case c.name:
			widths[i] = min(wanted[i], longName)
		}
		room -= widths[i] + columnGap
	}
	for room < 0 {
		next := -1
		for i, c := range columns {
			if widths[i] > 0 && c.spare > 0 && (next < 0 || c.spare > columns[next].spare) {
				next = i
			}
		}
		if next < 0 {
			break
		}
		room, widths[next] = room+widths[next]+columnGap, 0
	}
	for i, c := range columns {
		switch {
		case c.name:
			grown := max(min(wanted[i], widths[i]+room), len(c.title))
			room, widths[i] = room-(grown-widths[i]), grown
		case c.rest && room-columnGap >= min(leastRest, wanted[i]):
			widths[i] = min(wanted[i], room-columnGap)
		}
	}
	return widths
}
