package views

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/archive"
	"github.com/acemq/acemq-tui/internal/filter"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/streams"
	"github.com/acemq/acemq-tui/ui"
)

func (b *browser) actions() []ui.Action {
	s := b.session
	if b.info != nil && b.info.Super {
		return append([]ui.Action{
			{Keys: "enter", Hint: "open", Help: "Browse the partition", Run: func() { s.push(&browser{name: b.info.Partitions[b.table.Cursor()].Name}) }},
			{Keys: "c", Hint: "causes", Help: "Sort all partitions by cause", Run: b.showCauses}, b.backAction(b),
		}, b.table.Actions()...)
	}
	nothing, row := "", b.current()
	if row == nil {
		nothing = noMessage
	}
	onRow := func(a ui.Action) ui.Action { return a.Unless(row == nil, noMessage) }
	follow := ui.Action{Keys: "F", Hint: "follow", Help: "Follow new messages, or stop", Run: b.follow}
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
		{Keys: "o", Hint: "jump", Help: "Jump to an offset or a time", Run: b.askJump},
		{Keys: "/", Hint: "search", Help: "Search the stream from its start, by words or by an expression", Run: b.askSearch},
		onRow(ui.Action{Keys: "n", Hint: "next", Help: "Go to the next match", Run: func() { _ = b.search(b.query, row.offset+1) }}).
			Unless(b.query == "", "search with / first"),
		onRow(ui.Action{Keys: "space v", Hint: "mark", Help: "Mark one end of a range, then the other", Run: func() {
			b.marks = append(b.marks[:len(b.marks)%2], row.offset)
		}}),
		changes[0], follow,
		onRow(ui.Action{Keys: "c", Hint: "causes", Help: "Sort the marked range, or the whole stream, by cause", Run: b.showCauses}),
		{Keys: "O", Help: "List the consumers' stored offsets, and jump to one", Run: b.jumpToConsumer},
		onRow(ui.Action{Keys: "S", Help: "Store the offset under the cursor for a consumer", Run: b.storeOffset}),
	}, changes[1:], []ui.Action{
		{Keys: "esc", Hint: "back", Help: "Stop a search or a following, or clear the marks; then leave", Run: b.back},
		{Keys: "g home", Help: "Go to the start", Moves: true, Run: func() { b.jump(app.Range{From: "first"}, false) }},
		{Keys: "G end", Help: "Go to the end", Moves: true, Run: func() { b.jump(app.Range{Last: streamPage}, true) }},
	}, moves)
}

func (b *browser) back() {
	switch {
	case b.task != nil && (b.task.searches || b.task.follows):
		b.interrupt()
	case len(b.marks) > 0:
		b.marks = nil
	default:
		b.session.close(b)
	}
}

// marked is the range between the marks. Until there are two, the cursor stands in for what is missing.
func (b *browser) marked() (first, last int64) {
	ends := slices.Clone(b.marks)
	if len(ends) < 2 {
		ends = append(ends, b.current().offset)
	}
	return slices.Min(ends), slices.Max(ends)
}

func (b *browser) subject() subject { return b.rangeSubject(b.marked()) }

func (b *browser) rangeSubject(first, last int64) subject {
	source := b.source(app.Range{From: offset(first), To: offset(last)})
	sub := subject{
		what: fmt.Sprintf("offsets %d to %d", first, last), source: source, plan: b.app.Plan,
		selection: func() replay.Selection { return replay.Selection{} },
		export: func(ctx context.Context, w *archive.Writer) (int, error) {
			report, err := b.app.Export(ctx, app.Query{Source: source}, w)
			return report.Matched, err
		},
		done: func(app.Result) { b.marks = nil },
	}
	if first == last {
		sub.what = "offset " + offset(first)
		sub.load = func(ctx context.Context) (found *letter.Letter, err error) {
			_, err = b.app.Peek(ctx, app.Query{Source: source}, func(l *letter.Letter) error {
				found = l
				return nil
			})
			if err == nil && found == nil {
				err = fmt.Errorf("retention has removed offset %d", first)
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
		at := b.current().offset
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
			b.jump(app.Range{From: typed}, false)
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
		return b.search(query, b.bounds().First)
	}).completer.words = filter.Names()
}

func (b *browser) search(query string, from int64) error {
	f, err := filter.Compile(filter.Search(query))
	if err != nil {
		return err
	}
	b.query = query
	b.find(from, func(l *letter.Letter) bool { return f.Test(l) == filter.Match })
	return nil
}
