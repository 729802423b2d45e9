package views

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/streams"
	"github.com/acemq/acemq-tui/ui"
)

func (b *browser) actions() []ui.Action {
	if b.inChart {
		return b.timelineActions()
	}
	isSuper := b.info != nil && b.info.Super
	nothing, row := "", b.current()
	if row == nil {
		nothing = noMessage
	}
	onRow := func(a ui.Action) ui.Action { return a.Unless(row == nil, noMessage) }
	follow := ui.Action{Keys: "F", Hint: "follow", Help: "Follow new messages, or stop", Run: b.follow}.Unless(b.info == nil, notOpen)
	following := b.task != nil && b.task.follows
	if following {
		follow.Hint, follow.Run = "stop following", b.interrupt
	}
	moves := slices.DeleteFunc(b.table.Actions(), func(a ui.Action) bool { return a.Bound("g") || a.Bound("G") })
	for i, move := range moves {
		if following {
			moves[i].Run = func() {
				b.interrupt()
				move.Run()
			}
		}
	}
	changes := b.changeActions(b.subject, nothing, false)
	return slices.Concat([]ui.Action{
		onRow(ui.Action{Keys: "enter", Hint: "inspect", Help: "Inspect the message", Run: b.inspect}),
		ui.Action{Keys: "tab shift+tab t", Hint: "timeline", Help: "Choose a window of time on the timeline", Run: b.enterTimeline}.
			Unless(!b.chart.ready(), "the timeline needs messages, and the stream port"),
		{Keys: "o", Hint: "jump", Help: "Jump to an offset or a time", Run: b.askJump},
		{Keys: "/", Hint: "search", Help: "Search the stream from its start, by words or by an expression", Run: b.askSearch},
		onRow(ui.Action{Keys: "n", Hint: "next", Help: "Go to the next match", Run: func() { _ = b.search(b.query, b.here().after()) }}).
			Unless(b.query == "", "search with / first"),
		onRow(ui.Action{Keys: "space v", Hint: "mark", Help: "Mark one end of a range, then the other", Run: func() {
			if len(b.marks) == 2 {
				b.marks = nil // A third mark begins a new range.
			}
			b.marks = append(b.marks, b.here())
		}}).Unless(isSuper && row != nil && row.writtenAt.IsZero(), "a range across partitions needs the stream port: open one with L"),
		changes[0], follow,
		onRow(ui.Action{Keys: "c", Hint: "causes", Help: "Sort the marked range, or the whole stream, by cause", Run: b.showCauses}),
		{Keys: "O", Help: "List the consumers' stored offsets, and jump to one", Run: b.jumpToConsumer},
		onRow(ui.Action{Keys: "S", Help: "Store the offset under the cursor for a consumer", Run: b.storeOffset}),
		{Keys: "T", Hint: "rewind", Help: "Rewind a consumer to a time", Run: b.askRewind},
		ui.Action{Keys: "L", Help: "Open one partition of a super stream", Run: b.pickPartition}.Unless(!isSuper, "this is no super stream"),
	}, changes[1:], []ui.Action{
		{Keys: "esc", Hint: "back", Help: "Stop a search or a following, or clear the marks, or the search; then leave", Run: b.back},
		{Keys: "g home", Help: "Go to the start", Moves: true, Run: func() { b.jumpTo("first") }},
		{Keys: "G end", Help: "Go to the end", Moves: true, Run: b.jumpToEnd},
	}, moves)
}

const notOpen = "the stream is not open yet"

func (b *browser) pickPartition() {
	var choices []ui.Action
	for _, p := range b.info.Partitions {
		choices = append(choices, ui.Action{Help: p.Name + ": " + offsetsOf(p), Run: func() { b.session.push(&browser{name: p.Name}) }})
	}
	b.session.pick("Open a partition", choices)
}

func (b *browser) back() {
	switch {
	case b.task != nil && (b.task.searches || b.task.follows):
		b.interrupt()
	case len(b.marks) > 0:
		b.marks = nil
	case b.query != "":
		b.query = ""
	default:
		b.session.close(b)
	}
}

// marked is the range between the marks. Until there are two, the cursor stands in for what is missing.
func (b *browser) marked() (first, last mark) {
	ends := slices.Clone(b.marks)
	if len(ends) < 2 {
		ends = append(ends, b.here())
	}
	first, last = ends[0], ends[len(ends)-1]
	if last.before.sum() < first.before.sum() {
		return last, first
	}
	return first, last
}

func (b *browser) subject() subject { return b.rangeSubject(b.marked()) }

func (m mark) is(other mark) bool { return m.partition == other.partition && m.offset == other.offset }

// between is the source of the messages from one mark to another, and a name for them.
func (b *browser) between(first, last mark) (_ app.Source, what string) {
	if !b.info.Super || first.is(last) {
		source := b.source(app.Range{From: offset(first.offset), To: offset(last.offset)})
		source.Name = b.info.Partitions[first.partition].Name
		return source, fmt.Sprintf("offsets %d to %d", first.offset, last.offset)
	}
	// The offsets say exactly what was marked. The times are for the command that the plan shows.
	source := b.source(app.Range{From: moment(first.writtenAt), To: moment(last.writtenAt)})
	source.Extent = &streams.Extent{}
	for i, end := range last.after() {
		source.Extent.Spans = append(source.Extent.Spans, streams.Span{Stream: b.info.Partitions[i].Name, First: first.before[i], Last: end - 1})
	}
	return source, clock(first.writtenAt) + " to " + clock(last.writtenAt)
}

func (b *browser) rangeSubject(first, last mark) subject {
	source, what := b.between(first, last)
	sub := subject{
		what: what, source: source, plan: b.app.Plan,
		selection: func() replay.Selection { return replay.Selection{} },
		export: func(ctx context.Context, w *archive.Writer) (int, error) {
			report, err := b.app.Export(ctx, app.Query{Source: source}, w)
			return report.Matched, err
		},
		done: func(app.Result) { b.marks = nil },
	}
	if first.is(last) {
		sub.what = "offset " + offset(first.offset)
		sub.load = func(ctx context.Context) (found *letter.Letter, err error) {
			_, err = b.app.Peek(ctx, app.Query{Source: source}, func(l *letter.Letter) error {
				found = l
				return nil
			})
			if err == nil && found == nil {
				err = fmt.Errorf("retention has removed offset %d", first.offset)
			}
			return found, err
		}
	}
	return sub
}

func (b *browser) inspect() {
	b.interrupt()
	b.session.inspect(func(step int) (subject, bool) {
		before := b.table.Cursor()
		b.table.MoveTo(before + step)
		at := b.here()
		return b.rangeSubject(at, at), b.table.Cursor() == before+step
	}, false)
}

func (b *browser) showCauses() {
	source := b.source(app.Range{From: "first"})
	if len(b.marks) > 0 {
		source = b.subject().source
	}
	b.interrupt()
	b.session.open(source)
}

func (b *browser) askJump() {
	const advice = "An offset, a time (03:10, 2026-12-25 03:10), or how long ago (15m)."
	b.session.prompt("Jump to", advice, "", func(typed string) error {
		_, err := streams.ParseRange(typed, "", 0, false, time.Now())
		if err == nil {
			b.jumpTo(cmp.Or(typed, "first"))
		}
		return err
	})
}

func (b *browser) askSearch() {
	const advice = `Words, or an expression such as body.amount > 100. It starts at the first message; n finds the next.`
	b.session.prompt("Search the stream", advice, b.query, func(query string) error {
		if b.info == nil {
			return fmt.Errorf("%s is not open yet", b.name)
		}
		first, _ := b.bounds()
		return b.search(query, first)
	}).completer = completer{words: b.fields.names(), valuesOf: func(path string) filter.Values { return b.fields.census[path] }}
}

func (b *browser) search(query string, from cut) error {
	f, err := filter.Compile(filter.Search(query))
	if err != nil {
		return err
	}
	b.query = query
	b.find(from, func(l *letter.Letter) bool { return f.Test(l) == filter.Match })
	return nil
}
