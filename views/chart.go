package views

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/timeline"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/ui"
)

const (
	// mostBars fit in a pane of an 80-column terminal.
	mostBars = 80 - ui.Margin
	// sampleSize is about how many messages are read on each side of a window to compare them.
	sampleSize = 400
)

// plot is messages in buckets of time. It does not change, and its methods with a context are for workers.
type plot interface {
	axis() timeline.Axis
	counts() []int
	// amount words a sum of counts.
	amount(n int) string
	// zoom cuts the buckets from first to last more finely.
	zoom(ctx context.Context, first, last int) (plot, error)
	// each visits every message with its bucket.
	each(ctx context.Context, visit func(l *letter.Letter, bucket int)) error
	// sample visits some messages inside those buckets, and some from the rest of the source.
	sample(ctx context.Context, first, last int, visit func(l *letter.Letter, inside bool)) error
}

// chart is a timeline in which the operator chooses a window: a stream's, or that of triage's failures.
type chart struct {
	// levels has the whole, and then each zoom. The last is shown.
	levels  []*level
	zooming bool
	// marking is the reading that counts the filter's matches, or nil.
	marking *marking

	comparing job
	// differences are those of the window compared, as far as a sample tells.
	compared    choice
	differences []ui.Line
}

type level struct {
	plot
	bars ui.Histogram
	// markedFor is the query whose counting has ended, and failed says whether it ended early.
	markedFor string
	failed    bool
}

// choice is a window of one level.
type choice struct {
	*level
	first, last int
}

type marking struct {
	level  *level
	query  string
	cancel context.CancelFunc
	read   int
}

func sum(counts []int) (n int) {
	for _, count := range counts {
		n += count
	}
	return n
}

func levelOf(p plot) *level { return &level{plot: p, bars: ui.Histogram{Counts: p.counts()}} }

// show starts afresh from a whole source.
func (c *chart) show(whole plot) { c.levels = []*level{levelOf(whole)} }

// ready reports whether there are bars.
func (c *chart) ready() bool { return len(c.levels) > 0 && len(c.levels[0].bars.Counts) > 0 }

func (c *chart) top() *level {
	if len(c.levels) == 0 {
		return &level{}
	}
	return c.levels[len(c.levels)-1]
}

func (c *chart) chosen() choice {
	first, last := c.top().bars.Chosen()
	return choice{c.top(), first, last}
}

func (w choice) count() int { return sum(w.bars.Counts[w.first : w.last+1]) }

func (w choice) String() string {
	from, to := w.axis().Label(w.first), w.axis().Label(w.last+1)
	date, _, _ := strings.Cut(from, " ")
	return from + " to " + strings.TrimPrefix(to, date+" ")
}

// unfit says why nothing can be done with the chosen window, if so.
func (c *chart) unfit() string {
	switch {
	case !c.ready() || c.zooming:
		return "the timeline is not drawn yet"
	case c.chosen().count() == 0:
		return "the window has no messages"
	}
	return ""
}

// sync marks the matches of a query that compiles and, with focus, compares the chosen window with the rest.
func (c *chart) sync(p *page, query string, focused bool) {
	if m := c.marking; m != nil && (m.level != c.top() || m.query != query) {
		m.cancel()
		c.marking = nil
	}
	if !c.ready() {
		return
	}
	if query == "" {
		c.top().bars.Marks, c.top().markedFor = nil, ""
	} else if c.marking == nil && c.top().markedFor != query {
		c.mark(p, query)
	}
	if focused && c.unfit() == "" && c.compared != c.chosen() {
		c.compare(p, c.chosen())
	}
}

func (c *chart) mark(p *page, query string) {
	ctx, cancel := context.WithCancel(p.ctx)
	l, buckets := c.top(), len(c.top().bars.Counts)
	m := &marking{level: l, query: query, cancel: cancel}
	c.marking, l.bars.Marks, l.markedFor = m, make([]int, buckets), ""
	p.spawn(func() change {
		defer cancel()
		marks, read, reported := make([]int, buckets), 0, time.Now()
		f, err := filter.Compile(filter.Search(query))
		if err == nil {
			err = l.each(ctx, func(one *letter.Letter, bucket int) {
				if read++; f.Test(one) == filter.Match {
					marks[bucket]++
				}
				if time.Since(reported) > heartbeat {
					reported = time.Now()
					soFar, read := slices.Clone(marks), read
					p.post(func() {
						if c.marking == m {
							l.bars.Marks, m.read = soFar, read
						}
					})
				}
			})
		}
		return func() {
			if c.marking == m {
				c.marking, l.bars.Marks, l.markedFor, l.failed = nil, marks, query, err != nil
				p.session.notices.fail(err)
			}
		}
	})
}

func (c *chart) compare(p *page, w choice) {
	p.repeat(&c.comparing, 0, func() change {
		contrast, others := cause.NewContrast(), false
		err := w.sample(p.ctx, w.first, w.last, func(l *letter.Letter, inside bool) {
			others = others || !inside
			contrast.Add(l, inside)
		})
		var lines []ui.Line
		for _, difference := range contrast.Differences() {
			lines = append(lines, ui.Accent.Text(difference))
		}
		switch {
		case err != nil:
			lines = []ui.Line{ui.Warn.Text("! It cannot be compared with the rest: " + err.Error())}
		case !others:
			lines = ui.Dim.Lines("There are no other messages to compare it with.")
		case lines == nil:
			lines = ui.Dim.Lines("In a sample, no field sets this window apart.")
		}
		return func() { c.compared, c.differences = w, lines }
	})
}

func (c *chart) zoomIn(p *page) {
	w := c.chosen()
	c.zooming = true
	p.spawn(func() change {
		finer, err := w.zoom(p.ctx, w.first, w.last)
		return func() {
			c.zooming = false
			switch {
			case err != nil:
				p.session.notices.fail(err)
			case c.top() != w.level:
			case sum(finer.counts()) == 0:
				p.session.notices.flash(ui.Warn, "The window has no messages any more.")
			case finer.axis().Step() >= w.axis().Step():
				p.session.notices.flash(ui.Warn, "The bars can be no finer for this window.")
			default:
				l := levelOf(finer)
				l.bars.MoveTo(slices.Index(l.bars.Counts, slices.Max(l.bars.Counts)))
				c.levels = append(c.levels, l)
			}
		}
	})
}

// actions choose a window. The first are for the start of the footer. leave is what Esc does when there is nothing left to undo.
func (c *chart) actions(p *page, leave func()) (first, rest []ui.Action) {
	bars, unfit := &c.top().bars, c.unfit()
	zoomOut := func() { c.levels = c.levels[:len(c.levels)-1] }
	if bars.Anchored() {
		leave = bars.ToggleAnchor
	}
	moves := bars.Actions()
	first = []ui.Action{
		moves[0],
		ui.Action{Keys: "+ = up k", Hint: "zoom", Help: "Zoom into the window", Run: func() { c.zoomIn(p) }}.Unless(unfit != "", unfit),
	}
	return first, append([]ui.Action{
		{Keys: "space v", Hint: "extend", Help: "Fix one end of the window, so that moving widens it; or let it go", Run: bars.ToggleAnchor},
		ui.Action{Keys: "- down j", Hint: "out", Help: "Zoom out", Run: zoomOut}.Unless(len(c.levels) < 2, "this is the whole timeline"),
		{Keys: "esc", Hint: "back", Help: "Let the fixed end go; then leave the timeline", Run: leave},
	}, moves[1:]...)
}

// pane has so many rows of bars. With focus it goes on to so many rows on what sets the window apart.
func (c *chart) pane(width, rows, differenceRows int, focused bool) ui.Pane {
	w := c.chosen()
	axis := w.axis()
	if !focused {
		w.first, w.last = 0, axis.Buckets-1
	}
	var matches ui.Line
	if marks := w.bars.Marks; marks != nil {
		matches = ui.Warn.Text(text.Number(sum(marks[w.first:w.last+1])) + " match")
		if m := c.marking; m != nil {
			matches = ui.Join(matches, ui.Dim.Textf(" in %d%%", 100*m.read/max(sum(w.bars.Counts), 1)))
		} else if w.failed {
			matches = ui.Join(ui.Warn.Text("at least "), matches)
		}
	}
	scale := ui.Dim.Text(" · " + axis.Step().String() + " a bar")
	if c.zooming {
		scale = ui.Join(ui.Plain.Text(" "), ui.Busy("zooming"))
	}
	body := append(w.bars.View(width, rows, focused), ui.Spread(ui.Join(ui.Dim.Text(axis.Label(0)), scale), ui.Dim.Text(axis.Label(axis.Buckets)), width))
	if focused {
		differences := c.differences
		if w.count() == 0 {
			differences = ui.Dim.Lines("The window has no messages.")
		} else if c.compared != w {
			differences = []ui.Line{ui.Busy("comparing with the rest")}
		}
		body = append(body, ui.Fill(differences, differenceRows)...)
	}
	pane := ui.Pane{Title: "Timeline", Note: ui.List(ui.Plain.Text(w.amount(w.count())), matches), Body: body, Height: len(body), Focused: focused}
	if focused {
		pane.Title = w.String()
	}
	return pane
}
