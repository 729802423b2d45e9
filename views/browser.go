package views

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/streams"
	"github.com/acemq/acemq-tui/ui"
)

// browser pages through a stream, or through all the partitions of a super stream in the order of
// time. Reading removes nothing, so it reads as often as it likes.
type browser struct {
	page
	name       string
	describing job
	info       *streams.Info
	err        error
	measuring  job
	// stored are the consumers' offsets, where they can be had.
	stored []streams.StoredOffset

	window
	table  ui.Table
	widths widths
	fields knownFields
	// task is the one read under way, or nil.
	task *streamTask
	// drained is the stream's end as of a read that found nothing after the rows. A few offsets can
	// hold no message, and must not be asked for again and again.
	drained  cut
	atStart  bool
	query    string
	marks    []mark
	started  bool
	retrying time.Time

	chart   chart
	inChart bool
	drawing job
	// drawn is the stream's bounds as of the chart.
	drawn cut
}

// mark is a row together with its place, which outlasts the window that it was in.
type mark struct {
	streamRow
	before cut
}

// streamTask is a read that can be cancelled: of a page, a search, or a following.
type streamTask struct {
	cancel            context.CancelFunc
	searches, follows bool
	// reached is where a search has come to.
	reached cut
}

func (b *browser) title() string { return b.name }

func (b *browser) reader() streamReader { return streamReader{b.app, b.name, b.info.Partitions} }

// bounds are the cuts before the first message and after the last.
func (b *browser) bounds() (first, end cut) {
	for _, p := range b.info.Partitions {
		first = append(first, p.First)
		end = append(end, p.Last+1)
	}
	return first, end
}

func (b *browser) isEmpty() bool { return !precedes(b.bounds()) }

// precedes reports whether any partition has an offset between the two cuts.
func precedes(a, b cut) bool {
	for i := range a {
		if a[i] < b[i] {
			return true
		}
	}
	return false
}

func (b *browser) sync() {
	b.session.link.wanted = true
	b.repeat(&b.describing, 2*time.Second, func() change {
		info, err := b.app.Streams.Info(b.ctx, b.name)
		return func() {
			b.err = err
			if err == nil {
				b.adopt(&info)
			} else if !b.session.link.worthRetrying(err) {
				b.describing.halt()
			}
		}
	})
	if b.info != nil && b.err == nil {
		b.drawTimeline()
	}
	if b.info == nil || b.task != nil || b.err != nil || time.Now().Before(b.retrying) {
		return
	}
	b.measureLag()
	b.readOn()
}

// adopt starts afresh if the partitions have changed, as every cut is then void.
func (b *browser) adopt(info *streams.Info) {
	sameName := func(x, y streams.Partition) bool { return x.Name == y.Name }
	if b.info != nil && !slices.EqualFunc(b.info.Partitions, info.Partitions, sameName) {
		b.interrupt()
		b.window, b.marks, b.started = window{}, nil, false
		b.chart.levels, b.inChart, b.drawn = nil, false, nil
	}
	b.info = info
}

// measureLag gives up where the management API does not list the offsets, as the other way is costly.
func (b *browser) measureLag() {
	if !b.app.Cluster.HasAPI() {
		return
	}
	b.repeat(&b.measuring, 5*time.Second, func() change {
		stored, err := b.app.Streams.Offsets(b.ctx, b.name)
		return func() {
			b.stored = stored
			if err != nil || len(stored) > 0 && stored[0].Searched {
				b.measuring.halt()
			}
		}
	})
}

// readOn fetches the page that the cursor is nearing.
func (b *browser) readOn() {
	const margin = streamPage / 2
	first, end := b.bounds()
	cursor := b.table.Cursor()
	p := b.reader()
	start := b.start
	next := b.end()
	switch {
	case b.isEmpty():
	case !b.started:
		b.jumpToEnd()
	case len(b.rows) == 0:
	case cursor >= len(b.rows)-margin && precedes(next, end) && !slices.Equal(b.drained, end):
		b.fetch(func(ctx context.Context) (window, error) { return p.from(ctx, next) }, func(page window) {
			dropped := b.extend(page.rows...)
			b.atStart = b.atStart && dropped == 0
			b.table.Resize(len(b.rows), -dropped)
			if len(page.rows) < streamPage {
				b.drained = end
			}
		})
	case cursor < margin && precedes(first, start) && !b.atStart:
		b.fetch(func(ctx context.Context) (window, error) { return p.upTo(ctx, start) }, func(page window) {
			b.start = start.before(page.rows)
			b.rows = slices.Concat(page.rows, b.rows)
			b.atStart = len(page.rows) == 0
			if len(b.rows) > streamWindow {
				b.rows, b.drained = b.rows[:streamWindow], nil
			}
			b.table.Resize(len(b.rows), len(page.rows))
		})
	}
}

func offset(n int64) string { return strconv.FormatInt(n, 10) }

// moment writes a time so that a range reads it back to the millisecond.
func moment(t time.Time) string { return t.Local().Format("2006-01-02T15:04:05.000Z07:00") }

func (b *browser) current() *summary {
	if len(b.rows) == 0 {
		return nil
	}
	return b.rows[b.table.Cursor()].summary
}

// here is the row under the cursor, of which there must be one.
func (b *browser) here() mark {
	cursor := b.table.Cursor()
	return mark{b.rows[cursor], b.start.after(b.rows[:cursor])}
}

func (m mark) after() cut { return m.before.after([]streamRow{m.streamRow}) }

func (b *browser) source(r app.Range) app.Source {
	return app.Source{Name: b.name, Stream: true, Range: r}
}

// begin makes a read the only one. Its result is applied only if it still is by then.
func (b *browser) begin(task *streamTask, read func(ctx context.Context) (change, error)) {
	b.interrupt()
	ctx, cancel := context.WithCancel(b.ctx)
	task.cancel, b.task = cancel, task
	b.spawn(func() change {
		defer cancel()
		apply, err := read(ctx)
		return func() {
			if b.task != task {
				return
			}
			b.task = nil
			if apply != nil {
				apply()
			}
			if err != nil {
				b.session.notices.fail(err)
				b.retrying = time.Now().Add(5 * time.Second)
			}
		}
	})
}

func (b *browser) interrupt() {
	if b.task != nil {
		b.task.cancel()
		b.task = nil
	}
}

func (b *browser) fetch(read func(context.Context) (window, error), apply func(page window)) {
	b.begin(&streamTask{}, func(ctx context.Context) (change, error) {
		page, err := read(ctx)
		if err != nil && len(page.rows) == 0 {
			return nil, err
		}
		return func() { apply(page) }, err
	})
}

// show replaces the rows, and puts the cursor on the one at an index.
func (b *browser) show(w window, cursor int) {
	b.window = w
	b.drained = nil
	b.atStart = false
	b.started = true
	b.table = ui.Table{}
	b.table.Resize(len(w.rows), 0)
	b.table.MoveTo(cursor)
}

// jump shows a page, with the cursor where choose puts it.
func (b *browser) jump(backwards bool, rangeOf func(partition int) app.Range, choose func(rows []streamRow) int) {
	if b.info == nil {
		return
	}
	p := b.reader()
	b.fetch(func(ctx context.Context) (window, error) { return p.read(ctx, backwards, rangeOf) }, func(page window) {
		b.started = true
		if len(page.rows) == 0 {
			b.session.notices.flash(ui.Warn, "The stream has no message from there on.")
			return
		}
		b.show(page, choose(page.rows))
	})
}

func firstRow([]streamRow) int { return 0 }

// jumpTo takes what --from does.
func (b *browser) jumpTo(from string) {
	b.jump(false, func(int) app.Range { return app.Range{From: from} }, firstRow)
}

func (b *browser) jumpToEnd() {
	b.jump(true, func(int) app.Range { return app.Range{Last: streamPage} }, func(rows []streamRow) int { return len(rows) })
}

// jumpToRow has the other partitions join in at the time when the row was written.
func (b *browser) jumpToRow(row streamRow, fallback cut) {
	b.jump(false, func(i int) app.Range {
		switch {
		case i == row.partition:
			return app.Range{From: offset(row.offset)}
		case row.writtenAt.IsZero():
			return app.Range{From: offset(fallback[i])}
		}
		return app.Range{From: moment(row.writtenAt)}
	}, func(rows []streamRow) int {
		return slices.IndexFunc(rows, func(r streamRow) bool { return r.partition == row.partition })
	})
}

// follow shows the last page and then what arrives, about ten times a second.
func (b *browser) follow() {
	task, p := &streamTask{follows: true}, b.reader()
	b.begin(task, func(ctx context.Context) (change, error) {
		var mu sync.Mutex
		var unshown *window
		flush := func() {
			mu.Lock()
			w := *unshown
			unshown = nil
			mu.Unlock()
			if b.task == task {
				w.rows = slices.Clone(w.rows)
				b.show(w, len(w.rows))
			}
		}
		return nil, p.follow(ctx, func(w window) {
			mu.Lock()
			defer mu.Unlock()
			if unshown == nil {
				time.AfterFunc(heartbeat, func() { b.post(flush) })
			}
			unshown = &w
		})
	})
}

// find jumps to the first message after the cut that passes a test.
func (b *browser) find(from cut, test func(*letter.Letter) bool) {
	task, p := &streamTask{searches: true, reached: from}, b.reader()
	b.begin(task, func(ctx context.Context) (change, error) {
		reached, reported := slices.Clone(from), time.Now()
		found, err := p.search(ctx, from, test, func(partition int, offset int64) {
			reached[partition] = offset
			if time.Since(reported) > heartbeat {
				reported = time.Now()
				snapshot := slices.Clone(reached)
				b.post(func() { task.reached = snapshot })
			}
		})
		switch {
		case found != nil:
			return func() { b.jumpToRow(*found, from) }, err
		case err != nil:
			return nil, err
		}
		return func() { b.session.notices.flash(ui.Warn, "No match from here to the end.") }, nil
	})
}
