package ui

import (
	"regexp"
	"slices"

	"github.com/acemq/acemq-tui/internal/text"
)

// maxMatches bounds the work of a search for a single letter in megabytes of text.
const maxMatches = 50_000

// Pager scrolls, wraps and searches a document. The zero Pager is empty, and wraps.
type Pager struct {
	lines   []Line
	clipped bool
	query   string

	// rows are the lines laid out for width, and hits the rows on which a match starts.
	rows                   []Line
	hits                   []int
	width, height          int
	top, left, hit         int
	laidOut, seekAfterward bool
	// searchStopped means that maxMatches were found, and that there may be more.
	searchStopped bool
}

// SetLines replaces the document, and keeps the place in it.
func (p *Pager) SetLines(lines []Line) { p.lines, p.laidOut = lines, false }

// Search highlights a phrase in any case, and goes to its first match from the top of the view.
func (p *Pager) Search(query string) { p.query, p.laidOut, p.seekAfterward = query, false, true }

// Actions scroll.
func (p *Pager) Actions() []Action {
	return movement(func(rows int) { p.top += rows }, p.height, len(p.rows))
}

// ReadingActions step through matches and deal with long lines.
func (p *Pager) ReadingActions() []Action {
	const noMatch, wrapped, step = "nothing has been found: search with /", "lines are wrapped: w cuts them", 20
	return []Action{
		Action{Keys: "n", Hint: "next", Help: "Go to the next match", Run: func() { p.goToHit(p.hit + 1) }}.Unless(len(p.hits) == 0, noMatch),
		Action{Keys: "N", Help: "Go to the previous match", Run: func() { p.goToHit(p.hit - 1) }}.Unless(len(p.hits) == 0, noMatch),
		{Keys: "w", Help: "Wrap long lines, or cut them", Run: func() { p.clipped, p.left, p.laidOut = !p.clipped, 0, false }},
		Action{Keys: "right l", Help: "Scroll right", Run: func() { p.left += step }}.Unless(!p.clipped, wrapped),
		Action{Keys: "left h", Help: "Scroll left", Run: func() { p.left = max(p.left-step, 0) }}.Unless(!p.clipped, wrapped),
	}
}

func (p *Pager) goToHit(n int) {
	p.hit = (n + len(p.hits)) % len(p.hits)
	p.top = p.hits[p.hit] - p.height/3
}

// View draws the rows in view, and says where they are if that is not plain to see.
func (p *Pager) View(width, height int) (rows []Line, place Line) {
	p.height = max(height, 1)
	if !p.laidOut || width != p.width {
		p.layOut(width)
	}
	p.top = max(min(p.top, len(p.rows)-p.height), 0)
	end := min(p.top+p.height, len(p.rows))
	rows = slices.Clone(p.rows[p.top:end])
	for i := 0; i < len(rows) && p.left > 0; i++ {
		rows[i] = rows[i].from(p.left)
	}
	switch {
	case p.searchStopped:
		place = Plain.Textf("match %s of the first %s", text.Number(p.hit+1), text.Number(len(p.hits)))
	case len(p.hits) > 0:
		place = Plain.Textf("match %s of %s", text.Number(p.hit+1), text.Number(len(p.hits)))
	case p.query != "":
		place = Warn.Textf("no match for %q", p.query)
	}
	if len(rows) < len(p.rows) {
		place = List(place, Dim.Textf("↕ %s-%s of %s", text.Number(p.top+1), text.Number(end), text.Number(len(p.rows))))
	}
	return rows, place
}

func (p *Pager) layOut(width int) {
	p.rows = p.lines
	p.hits = nil
	p.width = width
	p.laidOut = true
	p.searchStopped = false
	if p.query != "" {
		pattern := regexp.MustCompile("(?i)" + regexp.QuoteMeta(text.Line(p.query)))
		p.rows = slices.Clone(p.lines)
		room := maxMatches
		for i := 0; i < len(p.rows) && room > 0; i++ {
			matches := pattern.FindAllStringIndex(p.rows[i].plain(), room)
			p.rows[i] = p.rows[i].highlight(matches)
			room -= len(matches)
		}
		p.searchStopped = room == 0
	}
	if !p.clipped {
		p.rows = Wrap(width, p.rows...)
	}
	for i := 0; i < len(p.rows) && p.query != ""; i++ {
		if slices.ContainsFunc(p.rows[i], func(s span) bool { return s.style == found && s.width > 0 }) {
			p.hits = append(p.hits, i)
		}
	}
	p.hit = max(min(p.hit, len(p.hits)-1), 0)
	if p.seekAfterward && len(p.hits) > 0 {
		next, _ := slices.BinarySearch(p.hits, p.top)
		p.goToHit(next)
	}
	p.seekAfterward = p.seekAfterward && len(p.lines) == 0 // The document may be yet to come.
}

// highlight restyles the matches, which may run across spans.
func (l Line) highlight(matches [][]int) Line {
	if matches == nil {
		return l
	}
	var marked Line
	at := 0
	for _, s := range l {
		for rest := s.text; rest != ""; {
			n, style := len(rest), s.style
			if len(matches) > 0 {
				start, end := matches[0][0], matches[0][1]
				if at < start {
					n = min(n, start-at)
				} else {
					n, style = min(n, end-at), found
					if at+n == end {
						matches = matches[1:]
					}
				}
			}
			marked = append(marked, style.span(rest[:n]))
			rest = rest[n:]
			at += n
		}
	}
	return marked
}
