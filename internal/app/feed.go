package app

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/archive"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/streams"
)

// feed is a queue, a stream, a file or a journal, as a sequence of messages that ends in io.EOF.
type feed interface {
	next(ctx context.Context) (fed, error)
	close()
}

type fed struct {
	*message.Message
	tag   broker.Tag
	place journal.Place
	doubt bool
}

type queueFeed struct{ hold *broker.Hold }

func (f queueFeed) next(ctx context.Context) (fed, error) {
	d, err := f.hold.Next(ctx)
	return fed{Message: d.Message, tag: d.Tag}, err
}

// close leaves the hold to Look.Release, which may have to renew it first.
func (queueFeed) close() {}

type streamFeed struct{ reader *streams.Reader }

func (f streamFeed) next(ctx context.Context) (fed, error) {
	m, err := f.reader.Next(ctx)
	if err != nil {
		return fed{}, err
	}
	return fed{Message: m, place: journal.Place{Partition: m.Queue, Offset: m.Offset}}, nil
}

func (f streamFeed) close() { f.reader.Close() }

// resolve pins a source's range to offsets.
func (a *App) resolve(ctx context.Context, s *Source) error {
	if s.Stream = true; s.Extent != nil {
		return nil
	}
	r, err := s.Range.parse()
	if err != nil {
		return Usage(err)
	}
	extent, err := a.Streams.Resolve(ctx, s.Name, r)
	if err != nil {
		return needing(fmt.Sprintf("read permission on %q", s.Name), err)
	}
	s.Extent = &extent
	return nil
}

// remaining is the part of an extent that a run has yet to copy.
func remaining(e streams.Extent, copied journal.Copied) *streams.Extent {
	e.Spans, e.Notices = slices.Clone(e.Spans), nil
	for i := range e.Spans {
		e.Spans[i].First = max(e.Spans[i].First, copied.ResumeAt(e.Spans[i].Stream))
	}
	return &e
}

type fileFeed struct {
	reader *archive.Reader
	index  int64
	// notify, if set, hears what another tool's file had already lost, once that is known.
	notify func(...string)
}

func (f *fileFeed) next(ctx context.Context) (fed, error) {
	if err := ctx.Err(); err != nil {
		return fed{}, err
	}
	m, err := f.reader.Next()
	f.index++
	return fed{Message: m, place: journal.Place{Offset: f.index - 1}}, err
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

// verifyFile reads a whole file, so that a bad record is found before anything is published. It
// pins the content, and returns the number of messages and what the file had already lost.
func verifyFile(ctx context.Context, s *Source) (count int, losses []string, err error) {
	if info, err := os.Stat(s.File); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return 0, nil, usage("%s can be read only once, and a run checks its input first: save it to a file", s.File)
	}
	reader, err := archive.Open(s.File)
	if err != nil {
		return 0, nil, err
	}
	f := &fileFeed{reader: reader}
	defer f.close()
	for hash := sha256.New(); ; count++ {
		m, err := f.next(ctx)
		if errors.Is(err, io.EOF) {
			digest := fmt.Sprintf("%x", hash.Sum(nil))
			if s.Digest != "" && s.Digest != digest {
				return 0, nil, refuse("the messages in %s have changed since this run was planned: restore the file, or start a new run", s.File)
			}
			s.Digest = digest
			return count, f.losses(), nil
		} else if err != nil {
			return 0, nil, err
		}
		id := m.ID()
		hash.Write(id[:])
	}
}

// journalFeed gives the originals that a run discarded or edited.
type journalFeed struct{ moves *journal.Moves }

func (f journalFeed) next(ctx context.Context) (fed, error) {
	for ctx.Err() == nil {
		move, err := f.moves.Next()
		if err != nil {
			return fed{}, err
		}
		if m, err := move.Message(); m != nil || err != nil {
			return fed{Message: m, place: journal.Place{Offset: int64(move.Number)}, doubt: move.Doubt}, err
		}
	}
	return fed{}, ctx.Err()
}

func (f journalFeed) close() { f.moves.Close() }
