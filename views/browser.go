package views

import (
	"context"
	"io"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/streams"
	"github.com/acemq/acemq-tui/ui"
)

const (
	streamPage = 200
	// streamWindow is the most messages that a browser keeps, so a stream of any length costs the same.
	streamWindow = 5 * streamPage
)

// browser pages through a stream. Reading one removes nothing, so it reads as often as it likes.
type browser struct {
	page
	name       string
	describing job
	info       *streams.Info
	err        error

	rows   []*summary
	table  ui.Table
	widths widths
	// task is the one read under way, or nil.
	task *streamTask
	// drained is the stream's last offset as of a read that found nothing after the rows. A few
	// offsets can hold no message, and must not be asked for again and again.
	drained  int64
	atStart  bool
	query    string
	marks    []int64
	started  bool
	retrying time.Time
}

// streamTask is a read that can be cancelled: of a page, a search, or a following.
type streamTask struct {
	cancel            context.CancelFunc
	searches, follows bool
	// reached is the offset that a search has come to.
	reached int64
}

func (b *browser) title() string { return b.name }

func (b *browser) bounds() streams.Partition { return b.info.Partitions[0] }

func (b *browser) sync() {
	b.session.link.wanted = true
	b.repeat(&b.describing, 2*time.Second, func() change {
		info, err := b.app.Streams.Info(b.ctx, b.name)
		return func() {
			if b.err = err; err == nil {
				b.info = &info
			} else if !b.session.link.worthRetrying(err) {
				b.describing.halt()
			}
		}
	})
	if b.info == nil || b.task != nil || b.err != nil || time.Now().Before(b.retrying) {
		return
	}
	if b.info.Super {
		b.table.Resize(len(b.info.Partitions), 0)
		return
	}
	const margin = streamPage / 2
	cursor, bounds := b.table.Cursor(), b.bounds()
	switch {
	case bounds.Empty:
	case !b.started:
		b.jump(app.Range{Last: streamPage}, true)
	case len(b.rows) == 0:
	case cursor >= len(b.rows)-margin && max(b.last(), b.drained) < bounds.Last:
		b.fetch(app.Range{From: offset(b.last() + 1)}, func(rows []*summary) {
			if b.extend(rows); len(rows) < streamPage {
				b.drained = bounds.Last
			}
		})
	case cursor < margin && b.rows[0].offset > bounds.First && !b.atStart:
		b.fetch(app.Range{To: offset(b.rows[0].offset - 1), Last: streamPage}, func(rows []*summary) {
			b.rows, b.atStart = slices.Concat(rows, b.rows), len(rows) == 0
			if len(b.rows) > streamWindow {
				b.rows, b.drained = b.rows[:streamWindow], 0
			}
			b.table.Resize(len(b.rows), len(rows))
		})
	}
}

func offset(n int64) string { return strconv.FormatInt(n, 10) }

func (b *browser) last() int64 { return b.rows[len(b.rows)-1].offset }

func (b *browser) current() *summary {
	if len(b.rows) == 0 {
		return nil
	}
	return b.rows[b.table.Cursor()]
}

func (b *browser) source(r app.Range) app.Source {
	return app.Source{Name: b.name, Stream: true, Range: r}
}

// extend adds later messages, and forgets the earliest.
func (b *browser) extend(rows []*summary) {
	b.rows = append(b.rows, rows...)
	dropped := max(len(b.rows)-streamWindow, 0)
	b.rows, b.atStart = slices.Delete(b.rows, 0, dropped), b.atStart && dropped == 0
	b.table.Resize(len(b.rows), -dropped)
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
			if b.task = nil; apply != nil {
				apply()
			}
			if b.session.notices.fail(err); err != nil {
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

func (b *browser) fetch(r app.Range, apply func(rows []*summary)) {
	b.begin(&streamTask{}, func(ctx context.Context) (change, error) {
		var rows []*summary
		_, err := b.app.Peek(ctx, app.Query{Source: b.source(r), Select: replay.Selection{Limit: streamPage}}, func(l *letter.Letter) error {
			rows = append(rows, summarise(l))
			return nil
		})
		if err != nil && len(rows) == 0 {
			return nil, err
		}
		return func() { apply(rows) }, err
	})
}

// jump replaces the rows with a page, and puts the cursor on its first message or its last.
func (b *browser) jump(r app.Range, toLast bool) {
	b.fetch(r, func(rows []*summary) {
		if b.started = true; len(rows) == 0 {
			b.session.notices.flash(ui.Warn, "The stream has no message from there on.")
			return
		}
		b.rows, b.drained, b.atStart, b.table = rows, 0, false, ui.Table{}
		if b.table.Resize(len(rows), 0); toLast {
			b.table.MoveTo(len(rows))
		}
	})
}

// follow shows the last page and then each arrival, in batches.
func (b *browser) follow() {
	task := &streamTask{follows: true}
	b.begin(task, func(ctx context.Context) (change, error) {
		var mu sync.Mutex
		var batch []*summary
		fresh := true
		flush := func() {
			mu.Lock()
			rows := batch
			batch = nil
			mu.Unlock()
			if b.task != task {
				return
			}
			if fresh || len(rows) >= streamWindow {
				b.rows, b.drained, b.atStart, b.started, fresh = nil, 0, false, true, false
			}
			b.extend(rows)
			b.table.MoveTo(len(b.rows))
		}
		_, err := b.app.Peek(ctx, app.Query{Source: b.source(app.Range{Last: streamPage, Follow: true})}, func(l *letter.Letter) error {
			row := summarise(l)
			mu.Lock()
			defer mu.Unlock()
			if batch = append(batch[max(len(batch)-streamWindow, 0):], row); len(batch) == 1 {
				time.AfterFunc(heartbeat, func() { b.post(flush) })
			}
			return nil
		})
		return nil, err
	})
}

// find jumps to the first message from an offset on that passes a test.
func (b *browser) find(from int64, test func(*letter.Letter) bool) {
	task := &streamTask{searches: true, reached: from}
	b.begin(task, func(ctx context.Context) (change, error) {
		found, reported := int64(-1), time.Now()
		_, err := b.app.Peek(ctx, app.Query{Source: b.source(app.Range{From: offset(from)})}, func(l *letter.Letter) error {
			if test(l) {
				found = l.Offset
				return io.EOF
			}
			if time.Since(reported) > heartbeat {
				reported = time.Now()
				b.post(func() { task.reached = l.Offset })
			}
			return nil
		})
		switch {
		case found >= 0:
			return func() { b.jump(app.Range{From: offset(found)}, false) }, err
		case err != nil:
			return nil, err
		}
		return func() { b.session.notices.flash(ui.Warn, "No match from offset "+offset(from)+" to the end.") }, nil
	})
}
