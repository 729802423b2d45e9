package look

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/streams"
)

// feed is a queue, a stream, a file, a journal or a tap, as a sequence of messages that ends in io.EOF.
type feed interface {
	next(ctx context.Context) (feedItem, error)
	close()
}

type feedItem struct {
	*message.Message
	tag   broker.Tag
	place journal.Position
	doubt bool
}

type queueFeed struct{ lease *hold.Lease }

func (f queueFeed) next(ctx context.Context) (feedItem, error) {
	d, err := f.lease.Next(ctx)
	return feedItem{Message: d.Message, tag: d.Tag}, err
}

// close has nothing to do: a lease has its own way of ending.
func (queueFeed) close() {}

type streamFeed struct{ reader *streams.Reader }

func (f streamFeed) next(ctx context.Context) (feedItem, error) {
	m, err := f.reader.Next(ctx)
	if err != nil {
		return feedItem{}, err
	}
	return feedItem{Message: m, place: journal.Position{Partition: m.Queue, Offset: m.Offset}}, nil
}

func (f streamFeed) close() { f.reader.Close() }

type fileFeed struct {
	reader *archive.Reader
	index  int64
	// notify, if set, hears what another tool's file had already lost, once that is known.
	notify func(...string)
}

func (f *fileFeed) next(ctx context.Context) (feedItem, error) {
	if err := ctx.Err(); err != nil {
		return feedItem{}, err
	}
	m, err := f.reader.Next()
	f.index++
	return feedItem{Message: m, place: journal.Position{Offset: f.index - 1}}, err
}

func (f *fileFeed) close() {
	if f.notify != nil {
		f.notify(f.losses()...)
	}
	_ = f.reader.Close()
}

func (f *fileFeed) losses() (notes []string) {
	for _, loss := range f.reader.Losses() {
		notes = append(notes, "already lost in the file: "+loss)
	}
	return notes
}

// fileCheck is what a reading of a whole file has found.
type fileCheck struct {
	// masked of the count are from a masked export.
	count, masked int
	digest        string
	// losses are what the file had already lost.
	losses []string
}

// verifyFile refuses a file whose messages differ from those that the source pins.
func verifyFile(ctx context.Context, d disk.Disk, s source.Source) (fileCheck, error) {
	if info, err := d.Stat(s.File); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return fileCheck{}, problem.Usagef("%s can be read only once, and a run checks its input first: save it to a file", s.File)
	}
	reader, err := archive.Open(d, s.File)
	if err != nil {
		return fileCheck{}, err
	}
	f := &fileFeed{reader: reader}
	defer f.close()
	hash, masked := sha256.New(), 0
	for count := 0; ; count++ {
		m, err := f.next(ctx)
		if errors.Is(err, io.EOF) {
			digest := fmt.Sprintf("%x", hash.Sum(nil))
			if s.Digest != "" && s.Digest != digest {
				return fileCheck{}, problem.Refusef("the messages in %s have changed since this run was planned: restore the file, or start a new run", s.File)
			}
			return fileCheck{count, masked, digest, f.losses()}, nil
		}
		if err != nil {
			return fileCheck{}, err
		}
		if m.Headers.Has(mask.Header) {
			masked++
		}
		id := m.ID()
		hash.Write(id[:])
	}
}

// journalFeed gives the originals that a run has kept.
type journalFeed struct {
	moves *journal.Moves
	// notify hears at the end how many of the run's messages had no original.
	notify  func(lacking int)
	lacking int
}

func (f *journalFeed) next(ctx context.Context) (feedItem, error) {
	for ctx.Err() == nil {
		move, err := f.moves.Next()
		if errors.Is(err, io.EOF) && f.lacking > 0 {
			f.notify(f.lacking)
			f.lacking = 0
		}
		if err != nil {
			return feedItem{}, err
		}
		if move.Again {
			continue // The feed has had it as it was at first.
		}
		if m, err := move.Message(); m != nil || err != nil {
			return feedItem{Message: m, place: journal.Position{Partition: move.Part, Offset: int64(move.Number)}, doubt: move.Doubt}, err
		}
		f.lacking++
	}
	return feedItem{}, ctx.Err()
}

func (f *journalFeed) close() { f.moves.Close() }
