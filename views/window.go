package views

import (
	"cmp"
	"context"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/streams"
)

const (
	streamPage = 200
	// streamWindow is the most messages that a browser keeps, so a stream of any length costs the same.
	streamWindow = 5 * streamPage
)

// streamRow is a message of a stream, or of one partition of a super stream.
type streamRow struct {
	*summary
	partition int
}

// cut is a place between two rows: for each partition, the first offset that comes after it. A plain
// stream is a super stream with one partition.
type cut []int64

// after is the cut once these rows, which follow it, have been passed.
func (c cut) after(rows []streamRow) cut {
	next := slices.Clone(c)
	for _, row := range rows {
		next[row.partition] = row.offset + 1
	}
	return next
}

// before is the cut in front of these rows, which lead up to it.
func (c cut) before(rows []streamRow) cut {
	earlier := slices.Clone(c)
	for _, row := range slices.Backward(rows) {
		earlier[row.partition] = row.offset
	}
	return earlier
}

func (c cut) sum() (n int64) {
	for _, offset := range c {
		n += offset
	}
	return n
}

// window is consecutive rows, and the cut in front of them.
type window struct {
	start cut
	rows  []streamRow
}

func (w window) end() cut { return w.start.after(w.rows) }

// extend adds later rows, and returns how many of the earliest it has forgotten to make room.
func (w *window) extend(rows ...streamRow) (dropped int) {
	w.rows = append(w.rows, rows...)
	dropped = max(len(w.rows)-streamWindow, 0)
	w.start, w.rows = w.start.after(w.rows[:dropped]), w.rows[dropped:]
	return dropped
}

// interleave puts the partitions' pages in the order in which the broker wrote them. A full page may have
// more beyond it, before whatever the others have there, so the rows stop where the first such page does.
func interleave(pages [][]streamRow, backwards bool) (rows []streamRow) {
	edge, ahead := func(page []streamRow) streamRow { return page[0] }, -1
	if backwards {
		edge, ahead = func(page []streamRow) streamRow { return page[len(page)-1] }, 1
	}
	rest := slices.Clone(pages)
	for {
		next := -1
		for i, page := range rest {
			if len(page) == 0 {
				continue
			}
			if next < 0 || edge(page).compare(edge(rest[next])) == ahead {
				next = i
			}
		}
		if next < 0 {
			break
		}
		rows = append(rows, edge(rest[next]))
		if backwards {
			rest[next] = rest[next][:len(rest[next])-1]
		} else {
			rest[next] = rest[next][1:]
		}
		if len(rest[next]) == 0 && len(pages[next]) >= streamPage {
			break
		}
	}
	if backwards {
		slices.Reverse(rows)
	}
	return rows
}

func (r streamRow) compare(other streamRow) int {
	return cmp.Or(r.writtenAt.Compare(other.writtenAt), cmp.Compare(r.partition, other.partition))
}

// streamReader reads windows of one stream. It is for workers.
type streamReader struct {
	app        *app.App
	name       string
	partitions []streams.Partition
}

// inEach runs read for each partition, a few at a time.
func (p streamReader) inEach(ctx context.Context, read func(ctx context.Context, partition int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i := range p.partitions {
		group.Go(func() error { return read(ctx, i) })
	}
	return group.Wait()
}

// pin fixes a range of the stream, or of one of its partitions, to offsets.
func (p streamReader) pin(ctx context.Context, name string, r app.Range) (app.Source, error) {
	parsed, err := r.Parse()
	if err != nil {
		return app.Source{}, err
	}
	extent, err := p.app.Streams.Resolve(ctx, name, parsed)
	return app.Source{Name: name, Stream: true, Range: r, Extent: &extent}, err
}

// read returns a page from where each partition's range begins or, backwards, up to where it ends.
// A partition whose range is zero is not read. With an error it may still have the rows that could be read.
func (p streamReader) read(ctx context.Context, backwards bool, rangeOf func(partition int) app.Range) (window, error) {
	pages, edge := make([][]streamRow, len(p.partitions)), make(cut, len(p.partitions))
	gaps := make([]error, len(p.partitions))
	err := p.inEach(ctx, func(ctx context.Context, i int) error {
		r := rangeOf(i)
		if r == (app.Range{}) {
			return nil
		}
		source, err := p.pin(ctx, p.partitions[i].Name, r)
		if err != nil {
			return err
		}
		if i > 0 {
			source.Extent.Notices = nil // They would say the same again.
		}
		// The range is the streamReader's own, so remarks on its flags would puzzle the operator.
		source.Extent.Notices = slices.DeleteFunc(source.Extent.Notices, func(notice remedy.Sentence) bool {
			_, onStart := notice.Find(remedy.From)
			return onStart
		})
		span := source.Extent.Spans[0]
		edge[i] = span.First
		if backwards {
			edge[i] = span.Last + 1
		}
		_, err = p.app.Peek(ctx, app.Query{Source: source, Select: replay.Selection{Limit: streamPage}}, func(l *letter.Letter) error {
			pages[i] = append(pages[i], streamRow{summarise(l), i})
			return nil
		})
		if problem.IsPartial(err) { // A message that cannot be read should not hide its neighbours.
			gaps[i], err = err, nil
		}
		return err
	})
	if err != nil {
		return window{}, err
	}
	w := window{start: edge, rows: interleave(pages, backwards)}
	if backwards {
		w.start = edge.before(w.rows)
	}
	return w, cmp.Or(gaps...)
}

func (p streamReader) from(ctx context.Context, start cut) (window, error) {
	return p.read(ctx, false, func(i int) app.Range { return app.Range{From: offset(max(start[i], 0))} })
}

func (p streamReader) upTo(ctx context.Context, end cut) (window, error) {
	return p.read(ctx, true, func(i int) app.Range {
		if end[i] <= 0 {
			return app.Range{}
		}
		return app.Range{To: offset(end[i] - 1), Last: streamPage}
	})
}

// follow gives show the last page, and then the window after each arrival. Its rows are not
// changed afterwards, but show must not add to them.
func (p streamReader) follow(ctx context.Context, show func(window)) error {
	w, err := p.read(ctx, true, func(int) app.Range { return app.Range{Last: streamPage} })
	if w.start == nil {
		return err
	}
	show(w)
	source, err := p.pin(ctx, p.name, app.Range{From: "next", Follow: true})
	if err != nil {
		return err
	}
	spans := source.Extent.Spans
	for i, next := range w.end()[:min(len(p.partitions), len(spans))] {
		spans[i].First = next
	}
	_, err = p.app.Peek(ctx, app.Query{Source: source}, func(l *letter.Letter) error {
		if i := slices.IndexFunc(p.partitions, func(part streams.Partition) bool { return part.Name == l.Queue }); i >= 0 {
			w.extend(streamRow{summarise(l), i})
			show(w)
		}
		return nil
	})
	return err
}

// search returns the earliest message after the cut that passes a test, or nil. It tells reached how
// far it has come in a partition.
func (p streamReader) search(ctx context.Context, start cut, test func(*letter.Letter) bool, reached func(partition int, offset int64)) (found *streamRow, _ error) {
	for i, partition := range p.partitions {
		source := app.Source{Name: partition.Name, Stream: true, Range: app.Range{From: offset(start[i])}}
		if start[i] > partition.Last {
			continue
		}
		_, err := p.app.Peek(ctx, app.Query{Source: source}, func(l *letter.Letter) error {
			if found != nil && !l.WrittenAt.Before(found.writtenAt) {
				return io.EOF // Another partition has an earlier match.
			}
			if test(l) {
				found = &streamRow{summarise(l), i}
				return io.EOF
			}
			reached(i, l.Offset)
			return nil
		})
		if err != nil {
			return found, err
		}
	}
	return found, nil
}
