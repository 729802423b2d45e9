package views

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/timeline"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/ui"
)

// failure is a row of a look, with when it failed.
type failure struct {
	row int
	at  time.Time
}

// failurePlot is a look's rows by when they failed.
type failurePlot struct {
	timeline.Axis
	look *app.Look
	// all are in the order of time, including those that a zoom leaves out.
	all []failure
}

func (p failurePlot) axis() timeline.Axis { return p.Axis }
func (failurePlot) amount(n int) string   { return text.Count(n, "message") }

// edge is the index of the first failure in a bucket or after it.
func (p failurePlot) edge(bucket int) int {
	i, _ := slices.BinarySearchFunc(p.all, p.Edge(bucket), func(f failure, t time.Time) int { return f.at.Compare(t) })
	return i
}

func (p failurePlot) counts() []int {
	counts := make([]int, p.Buckets)
	for i := range counts {
		counts[i] = p.edge(i+1) - p.edge(i)
	}
	return counts
}

func (p failurePlot) zoom(_ context.Context, first, last int) (plot, error) {
	p.Axis = timeline.Over(p.Edge(first), p.Edge(last+1).Add(-time.Millisecond), mostBars)
	return p, nil
}

// visit reads about so many of the failures, evenly spread.
func (p failurePlot) visit(ctx context.Context, failures []failure, most int, visit func(*letter.Letter)) error {
	rows := make([]int, min(len(failures), most))
	for i := range rows {
		rows[i] = failures[i*len(failures)/len(rows)].row
	}
	return p.look.Each(ctx, rows, func(_ int, l *letter.Letter) error {
		visit(l)
		return nil
	})
}

func (p failurePlot) each(ctx context.Context, visit func(*letter.Letter, int)) error {
	return p.visit(ctx, p.all[p.edge(0):p.edge(p.Buckets)], len(p.all), func(l *letter.Letter) { visit(l, p.Bucket(l.Failure().At)) })
}

func (p failurePlot) sample(ctx context.Context, first, last int, visit func(*letter.Letter, bool)) error {
	from, to := p.edge(first), p.edge(last+1)
	if err := p.visit(ctx, p.all[from:to], sampleSize, func(l *letter.Letter) { visit(l, true) }); err != nil {
		return err
	}
	return p.visit(ctx, slices.Concat(p.all[:from], p.all[to:]), sampleSize, func(l *letter.Letter) { visit(l, false) })
}

// timeWindow is a filter that the timeline has written, and the operator's own that it includes.
type timeWindow struct{ filter, own string }

// failureTimeline chooses a window of time among triage's messages, and narrows the list to it.
type failureTimeline struct {
	page
	triage *triage
	// query is the filter without any window that was chosen before.
	query   string
	chart   chart
	undated int
}

func (t *triage) showTimeline() {
	f, rows := &failureTimeline{triage: t, query: t.list.query}, t.list.inGroup
	if f.query == t.window.filter {
		f.query = t.window.own
	}
	t.session.push(f)
	f.spawn(func() change {
		whole := failurePlot{look: t.look}
		err := t.look.Each(f.ctx, rows, func(row int, l *letter.Letter) error {
			// A filter has no way to write a later year.
			if at := l.Failure().At; at.Unix() > 0 && at.Year() < 9000 {
				whole.all = append(whole.all, failure{row, at})
			}
			return nil
		})
		slices.SortFunc(whole.all, func(a, b failure) int { return a.at.Compare(b.at) })
		if n := len(whole.all); n > 0 {
			whole.Axis = timeline.Over(whole.all[0].at, whole.all[n-1].at, mostBars)
		}
		return func() {
			if err != nil {
				f.session.notices.fail(err)
				f.session.close(f)
				return
			}
			f.undated = len(rows) - len(whole.all)
			f.chart.show(whole)
		}
	})
}

func (*failureTimeline) title() string { return "timeline" }

func (f *failureTimeline) sync() { f.chart.sync(&f.page, f.query, true) }

func (f *failureTimeline) actions() []ui.Action {
	unfit := f.chart.unfit()
	moving, rest := f.chart.actions(&f.page, func() { f.session.close(f) })
	return slices.Concat(moving, []ui.Action{
		ui.Action{Keys: "enter", Hint: "narrow", Help: "Narrow the list to the window, by a filter", Run: f.narrow}.Unless(unfit != "", unfit),
	}, rest)
}

func (f *failureTimeline) narrow() {
	w := f.chart.chosen()
	edge := func(bucket int) string { return w.axis().Edge(bucket).UTC().Format(time.RFC3339Nano) }
	where := fmt.Sprintf("failed_at >= %q && failed_at < %q", edge(w.first), edge(w.last+1))
	if f.query != "" {
		where += " && (" + filter.Search(f.query) + ")"
	}
	f.triage.window = timeWindow{where, f.query}
	f.triage.list.filter(where)
	f.session.close(f)
}

func (f *failureTimeline) view(width, height int) []ui.Line {
	inner := width - ui.Margin
	switch {
	case len(f.chart.levels) == 0:
		return single(width, height, "Timeline", nil, ui.Centre(inner, height-2, ui.Busy("Reading…")))
	case !f.chart.ready():
		return single(width, height, "Timeline", nil, ui.Centre(inner, height-2, ui.Plain.Text("None of these messages says when it failed.")))
	}
	status := ui.List(ui.Plain.Text(" By when they failed"), when(f.undated > 0, ui.Warn.Text(text.Number(f.undated)+" have no time, and are in no window")))
	// The status, the frame, the ruler and the labels take five lines.
	rows := max((height-5)*2/3, 2)
	return append([]ui.Line{status.Fit(width)}, ui.Frame(width, f.chart.pane(inner, rows, height-5-rows, true))...)
}
