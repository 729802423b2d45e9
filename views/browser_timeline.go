package views

import (
	"context"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/rewind"
	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/timeline"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/streams"
	"github.com/acemq/acemq-tui/ui"
)

// streamPlot is a stream's timeline, or a zoom into it.
type streamPlot struct {
	streams.Timeline
	app  *app.App
	name string
	// whole is the stream as it was before any zoom.
	whole streams.Extent
}

func (p streamPlot) axis() timeline.Axis { return p.Axis }
func (p streamPlot) counts() []int       { return p.Counts() }
func (streamPlot) amount(n int) string   { return "up to " + text.Count(n, "message") }

func (p streamPlot) over(ctx context.Context, r app.Range) (streamPlot, error) {
	parsed, err := r.Parse()
	if err == nil {
		p.Timeline, err = p.app.Streams.Timeline(ctx, p.name, parsed, mostBars)
	}
	return p, err
}

// source is a window. Its offsets say exactly what was chosen, and its times are for the command that a plan shows.
func (p streamPlot) source(first, last int) app.Source {
	from, to := p.Period(first, last)
	extent := p.Window(first, last)
	return app.Source{Name: p.name, Stream: true, Range: app.Range{From: moment(from), To: moment(to)}, Extent: &extent}
}

func (p streamPlot) zoom(ctx context.Context, first, last int) (plot, error) {
	return p.over(ctx, p.source(first, last).Range)
}

func (p streamPlot) each(ctx context.Context, visit func(*letter.Letter, int)) error {
	_, err := p.app.Peek(ctx, app.Query{Source: p.source(0, p.Buckets-1)}, func(l *letter.Letter) error {
		visit(l, p.Bucket(l.WrittenAt))
		return nil
	})
	return err
}

func (p streamPlot) sample(ctx context.Context, first, last int, visit func(*letter.Letter, bool)) error {
	window, rest := p.Window(first, last), streams.Extent{}
	for i, all := range p.whole.Spans[:min(len(p.whole.Spans), len(window.Spans))] {
		before, after := all, all
		before.Last, after.First = min(window.Spans[i].First-1, all.Last), max(window.Spans[i].Last+1, all.First)
		rest.Spans = append(rest.Spans, before, after)
	}
	for i, side := range []streams.Extent{window, rest} {
		some := side.Sample(sampleSize)
		_, err := p.app.Peek(ctx, app.Query{Source: app.Source{Name: p.name, Stream: true, Extent: &some}}, func(l *letter.Letter) error {
			visit(l, i == 0)
			return nil
		})
		// What retention has removed meanwhile, or cannot be read, only makes the sample smaller.
		if err != nil && !problem.IsPartial(err) {
			return err
		}
	}
	return nil
}

// drawTimeline keeps up with a stream that grows, but leaves alone a picture that the operator is using or has had marked.
func (b *browser) drawTimeline() {
	b.chart.sync(&b.page, b.query, b.inChart)
	inUse := func() bool { return b.chart.ready() && (b.inChart || len(b.chart.levels) > 1 || b.query != "") }
	first, end := b.bounds()
	bounds := slices.Concat(first, end)
	// Over AMQP 0-9-1 no message has a time.
	dated := slices.ContainsFunc(b.info.Partitions, func(p streams.Partition) bool { return !p.FirstAt.IsZero() })
	if !dated || inUse() || slices.Equal(bounds, b.drawn) {
		return
	}
	b.repeat(&b.drawing, 5*time.Second, func() change {
		whole, err := streamPlot{app: b.app, name: b.name}.over(b.ctx, app.Range{})
		whole.whole = whole.Extent
		return func() {
			if err != nil {
				b.session.notices.fail(err)
			} else if !inUse() {
				b.drawn = bounds
				b.chart.show(whole)
			}
		}
	})
}

// enterTimeline starts at the message under the cursor.
func (b *browser) enterTimeline() {
	b.inChart = true
	if l, m := b.chart.top(), b.current(); m != nil && !l.bars.Anchored() {
		l.bars.MoveTo(l.axis().Bucket(m.writtenAt))
	}
}

func (b *browser) windowSource() app.Source {
	w := b.chart.chosen()
	return w.plot.(streamPlot).source(w.first, w.last)
}

// windowSubject is narrowed by the search, as a cause in triage is by the filter.
func (b *browser) windowSubject() subject {
	q, what := app.Query{Source: b.windowSource()}, b.chart.chosen().String()
	if b.query != "" {
		q.Select.Where = filter.Search(b.query)
		what += ", as far as it matches the search"
	}
	return subject{
		what: what, source: q.Source, plan: b.app.Plan,
		selection: func() replay.Selection { return q.Select },
		export: func(ctx context.Context, w *archive.Writer) (int, error) {
			report, err := b.app.Export(ctx, q, w)
			return report.Matched, err
		},
	}
}

func (b *browser) rewindToWindow() {
	to, err := rewind.ParseWhen(b.windowSource().Range.From, time.Now())
	if err != nil {
		b.session.notices.fail(err)
		return
	}
	b.pickConsumer("Rewind which consumer?", func(c consumer) { b.planRewind(c, to) })
}

func (b *browser) timelineActions() []ui.Action {
	unfit := b.chart.unfit()
	onWindow := func(a ui.Action) ui.Action { return a.Unless(unfit != "", unfit) }
	leave := func() { b.inChart = false }
	changes := b.changeActions(b.windowSubject, unfit, false)
	moving, rest := b.chart.actions(&b.page, leave)
	return slices.Concat(moving, []ui.Action{
		onWindow(ui.Action{Keys: "enter", Hint: "list", Help: "List the messages from the window's start", Run: func() {
			b.jumpTo(b.windowSource().Range.From)
			leave()
		}}),
		changes[0],
		onWindow(ui.Action{Keys: "T", Hint: "rewind", Help: "Rewind a consumer to the window's start", Run: b.rewindToWindow}),
	}, rest, []ui.Action{
		onWindow(ui.Action{Keys: "c", Hint: "causes", Help: "Sort the window by cause", Run: func() { b.session.open(b.windowSource()) }}),
		{Keys: "/", Hint: "search", Help: "Search the stream, and mark the matches", Run: b.askSearch},
		{Keys: "tab shift+tab t", Hint: "messages", Help: "Change to the messages", Run: leave},
	}, changes[1:])
}
