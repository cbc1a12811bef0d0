package ui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/poolctl/internal/fleet"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/words"
)

// list is the first screen: every pool of every account.
type list struct {
	*dashboard
	finder finder
	order  int
	cursor cursor
	rows   []*poolRow
	// focused is the page that the fleet was last told about.
	focused []pool.Ref
}

// orders rank the rows, the highest first; ties stay in order of name.
var orders = []struct {
	name string
	rank func(*poolRow) int
}{
	{"trouble", func(r *poolRow) int {
		switch {
		case r.Status.State.Faulty():
			return 2
		case r.troubled:
			return 1
		}
		return 0
	}},
	{"name", func(*poolRow) int { return 0 }},
	{"pending", func(r *poolRow) int { return pool.Or(r.Status.Pending, 0) }},
	{"size", func(r *poolRow) int { size, _ := r.Size(); return size }},
}

func newList(d *dashboard) *list {
	l := &list{dashboard: d}
	l.finder = newFinder(d.Filter, l.arrange)
	l.arrange()
	return l
}

func (l *list) place() place   { return inList }
func (l *list) typing() *input { return l.finder.typing() }

func (l *list) selected() *poolRow {
	if l.cursor.at < len(l.rows) {
		return l.rows[l.cursor.at]
	}
	return nil
}

// arrange filters and sorts. The cursor stays on its pool; until the first key
// it stays at the top, so that rows still arriving do not carry it off.
func (l *list) arrange() {
	was, filter, rank := l.selected(), l.finder.filter(), orders[l.order].rank
	byRank := map[int][]*poolRow{}
	var ranks []int
	for _, row := range l.pools.rows {
		if filter.Matches(row.search) {
			r := rank(row)
			if byRank[r] == nil {
				ranks = append(ranks, r)
			}
			byRank[r] = append(byRank[r], row)
		}
	}
	slices.Sort(ranks)
	l.rows = l.rows[:0]
	for _, r := range slices.Backward(ranks) {
		l.rows = append(l.rows, byRank[r]...)
	}
	l.cursor.at = 0
	if was != nil && !l.lastKey.IsZero() {
		l.cursor.at = max(slices.Index(l.rows, l.pools.byKey[was.Ref.Key()]), 0)
	}
}

func (l *list) actions() actions {
	offered := actions{
		cmdOperations: {run: func() { l.push(newOperations(l.dashboard)) }},
		cmdRefresh:    {run: l.Fleet.Retry},
		cmdSort: {run: func() {
			l.order = (l.order + 1) % len(orders)
			l.arrange()
		}},
	}
	if row := l.selected(); row != nil {
		offered.with(l.poolActions(*row.Pool, nil))
		offered[cmdOpen] = action{run: func() { l.openDetail(row, l.finder.filter()) }}
	}
	return l.finder.around(l.cursor.moves(len(l.rows)), offered)
}

func (l *list) draw(width, height int) []line {
	accounts := atMost(height/4, l.drawAccounts(width))
	noteHeight := 1
	if l.pools.anyReason && height >= 20 { // a cloud's reason seldom fits on one line
		noteHeight = 2
	}
	page := height - len(accounts) - noteHeight - 3
	from, to := l.cursor.window(len(l.rows), page)
	l.focus(l.rows[from:to])

	body := l.drawEmpty(width)
	if len(l.rows) > 0 {
		figuresWidth := 0
		for _, row := range l.rows[from:to] {
			figuresWidth = max(figuresWidth, len(words.Ready(*row.Pool)))
		}
		cells := make([][]line, 0, to-from)
		for _, row := range l.rows[from:to] {
			cells = append(cells, l.cells(row, figuresWidth))
		}
		body = table(width, l.columns(), cells, l.cursor.at-from)
	}
	where := spaced(2, when(len(l.rows) > 1, faint.of("by "+orders[l.order].name)), l.cursor.pages(len(l.rows)))
	return slices.Concat(
		[]line{l.drawTotals(width), spread(width, l.finder.draw(width, len(l.rows), len(l.pools.rows)), where)},
		exactly(page+1, body), exactly(noteHeight, l.drawSelected(width, noteHeight)), accounts)
}

// focus has the fleet poll the rows on screen first.
func (l *list) focus(rows []*poolRow) {
	refs := make([]pool.Ref, len(rows))
	for i, row := range rows {
		refs[i] = row.Ref
	}
	if !slices.Equal(refs, l.focused) {
		l.focused = refs
		l.Fleet.Focus(refs)
	}
}

func (l *list) drawTotals(width int) line {
	attention := warn.f("%d need attention", l.pools.troubled)
	if l.pools.troubled == 1 {
		attention = warn.of("1 needs attention")
	}
	totals := spaced(3, plain.of(pool.Count(len(l.pools.rows), "pool")), plain.of(pool.Count(l.pools.nodes, "node")), when(l.pools.troubled > 0, attention))
	if all := spaced(3, strong.of("poolctl"), plain.of(pool.Count(len(l.pools.accounts), "account")), totals); all.width() <= width {
		return all
	}
	return totals
}

func (l *list) columns() []column {
	return []column{
		{title: "POOL", name: true, least: l.pools.nameWidth},
		{title: "CLOUD", spare: 3},
		{title: "REGION", spare: luxury + 2},
		{title: "TYPE", spare: luxury},
		{title: "VERSION", spare: luxury + 1},
		{title: "READY"},
		{title: "RANGE", spare: 2},
		{title: "PENDING", right: true, spare: 1},
		{title: "STATE", least: 8},
		{title: "AGE", right: true},
		{title: "NOTE", rest: true},
	}
}

func (l *list) cells(row *poolRow, figuresWidth int) []line {
	ready, cloud := plain.f("%*s", figuresWidth, words.Ready(*row.Pool)), row.Cloud
	switch {
	case l.width >= roomy:
		ready = spaced(1, readyBar(10, row.Pool), ready)
	case l.width >= 70:
		ready = spaced(1, readyBar(6, row.Pool), ready)
	}
	if l.width < roomy {
		cloud = strings.Replace(cloud, "kubernetes", "k8s", 1)
	}
	word, t := row.state()
	name := row.Ref.String()
	cut := strings.LastIndexByte(name, '/') + 1
	selected, pending := row == l.selected(), pool.Or(row.Status.Pending, 0)
	named, aged := cat(faint.of(name[:cut]), plain.of(name[cut:])), faint
	if selected {
		named = strong.of(name)
	}
	if row.fault != nil {
		aged = warn
	}
	if op := l.running[row.Ref.Key()]; op != nil && t == good {
		word, t = string(op.Action), accent
	}
	var types string
	if all := row.Spec.InstanceTypes; len(all) > 0 {
		if types = all[0]; len(all) > 1 {
			types += " +" + strconv.Itoa(len(all)-1)
		}
	}
	var note line
	if l.width >= wide {
		note = l.note(row)
	}
	return []line{
		named, plain.of(cloud), plain.of(row.Region), plain.of(types), plain.of(row.Status.Version),
		ready, plain.of(words.Bounds(row.Spec.Size)), when(pending > 0, warn.f("%d", pending)),
		t.of(word), aged.of(age(l.now(), row.FetchedAt)), note,
	}
}

// note says what is going on in a pool, if anything is.
func (l *list) note(row *poolRow) line {
	switch op := l.running[row.Ref.Key()]; {
	case op != nil:
		return accent.f("%s: %s", op.Action, op.Status())
	case row.Status.Reason != "":
		return plain.of(row.Status.Reason)
	case row.AtCeiling():
		return plain.of("the autoscaler is at its maximum")
	case row.troubled && !row.Status.State.Faulty():
		size, _ := row.Size()
		return plain.of(pool.Count(size-pool.Or(row.Status.Ready, 0), "node") + " not ready")
	case row.Status.Cordoned > 0:
		return plain.of(pool.Count(row.Status.Cordoned, "node") + " cordoned")
	}
	return nil
}

// drawSelected gives the selected pool's note and, however long that is, the key to a stock-out.
func (l *list) drawSelected(width, height int) []line {
	row := l.selected()
	if row == nil || l.note(row) == nil {
		return nil
	}
	note := l.note(row)[0]
	lines := atMost(height, hang(width, faint.of(row.Ref.Name+": "), note.tone, note.text))
	if !lacksMachines(*row.Pool) || l.Engine.Locked(row.Ref) != nil {
		return lines
	}
	hint := cat(accent.of(keyOf(cmdRemedies)), plain.of(" ways out"))
	if len(lines) < height {
		lines = append(lines, nil)
	}
	last := &lines[len(lines)-1]
	*last = spread(width, last.clip(width-hint.width()-2), hint)
	return lines
}

// drawAccounts names the accounts that are failing or still loading.
func (l *list) drawAccounts(width int) []line {
	var faults [][]line
	var loading []string
	for _, account := range l.pools.accounts {
		if account.Loading {
			loading = append(loading, account.Name)
		} else if account.Fault != nil {
			faults = append(faults, alert(width, warn, describeFault(account.Name, account.Fault)))
		}
	}
	var lines []line
	for _, fault := range faults {
		lines = append(lines, atMost(max(l.height/5/len(faults), 1), fault)...)
	}
	if len(loading) > 0 {
		lines = append(lines, faint.of("reading "+pool.Few(loading)+"..."))
	}
	return lines
}

func describeFault(account string, fault *fleet.Fault) string {
	text := account + " at " + fault.At.Local().Format("15:04") + ": " + fault.String()
	if fault.Halted() {
		text += ", then press r"
	}
	return text
}

func (l *list) drawEmpty(width int) []line {
	some := func(is func(fleet.Account) bool) bool { return slices.ContainsFunc(l.pools.accounts, is) }
	text := "No pools in these accounts. Check their regions and projects in " +
		cmp.Or(l.Fleet.Config().Path, "the config") + ", or run poolctl doctor."
	switch {
	case len(l.pools.rows) > 0:
		text = "No pool matches the filter. Esc clears it."
	case len(l.pools.accounts) == 0:
		text = "No accounts are configured. Run poolctl init to find them, or poolctl demo to look around."
	case some(func(a fleet.Account) bool { return a.Loading }):
		text = "Loading. Pools appear as each account answers."
	case some(func(a fleet.Account) bool { return a.Fault != nil }):
		text = "No pools could be read; the cause is below. Press r to try again, or run poolctl doctor."
	}
	return append([]line{nil}, hang(width, gap(2), plain, text)...)
}
