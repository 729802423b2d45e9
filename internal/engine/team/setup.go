package team

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/message"
)

// Retention is how much a stream keeps. Whole segments go, oldest first, once either limit is passed.
type Retention struct {
	MaxAge   string
	MaxBytes int64
}

// Declared is the retention that each stream is made with. That of the originals is as long as a discard can be undone
// on one machine.
var Declared = map[string]Retention{Stream: {"400D", 1 << 30}, Originals: {"30D", 4 << 30}}

// Declare makes one of the record's streams and its exchange, as far as they are missing.
func Declare(ctx context.Context, client *broker.Client, stream string, exists bool) error {
	if err := client.DeclareExchange(ctx, stream, "fanout"); err != nil {
		return err
	}
	if keep := Declared[stream]; !exists {
		err := client.DeclareQueue(ctx, stream, message.Table{
			"x-queue-type": message.String("stream"), "x-max-age": message.String(keep.MaxAge),
			"x-max-length-bytes": message.Int64(keep.MaxBytes), "x-stream-max-segment-size-bytes": message.Int64(keep.MaxBytes / 64),
		})
		if err != nil {
			return err
		}
	}
	return client.Bind(ctx, stream, stream, "")
}

// Open writes the first entry of a record that has just been declared, or a further one, and reads it back.
func (r *Record) Open(ctx context.Context) error {
	r.reading.Lock()
	r.presence, r.readAt, r.readErr = present, time.Time{}, nil
	r.reading.Unlock()
	r.mu.Lock()
	r.originalsAskedAt, r.writeErr = time.Time{}, nil
	r.mu.Unlock()
	// A reading of an empty stream would have to wait for its silence, so this comes first.
	if err := r.write(ctx, Stream, r.newEntry(kindStart)); err != nil {
		return err
	}
	return r.sync(ctx, 0)
}

// Earlier lists this machine's runs in the vhost that the record lacks, also those from before there was one, oldest first.
func (r *Record) Earlier(ctx context.Context) ([]string, error) {
	here, err := r.Vhost.Identity(ctx)
	if err != nil {
		return nil, err
	}
	r.Sync(ctx)
	runs, _ := r.Journals.Runs(journal.Everything().On(here)) // The history tells of those that cannot be read.
	return oldestFirst(slices.DeleteFunc(runs, func(s journal.Summary) bool {
		return s.FromRecord || s.Running || s.IsOfEarlierFormat() || !isAt(s.Broker, here) || r.markOf(s.Run).Lines > 0 || !r.isWorthSharing(s.Run)
	})), nil
}

// PushAll mirrors some runs, and the originals that the record lacks of others, however long that takes.
func (r *Record) PushAll(ctx context.Context, runs []string) error {
	if _, err := r.pushAll(ctx, runs, time.Time{}); err != nil {
		return err
	}
	return r.pushUnkept(ctx)
}

// Status is what the record holds. Its counts are of all that this machine has read, some of which retention may have
// removed since.
type Status struct {
	Since          time.Time `json:"since,omitzero"`
	Runs           int       `json:"runs"`
	Entries        int       `json:"entries"`
	Bytes          int64     `json:"bytes"`
	OriginalsBytes int64     `json:"originals_bytes"`
	// Writers come with the latest first.
	Writers      []Writer  `json:"writers"`
	Skipped      []Skipped `json:"skipped"`
	SkippedCount int       `json:"skipped_count"`
	// Waiting are this machine's runs of which the record lacks something, and WriteErr says why.
	Waiting  []string `json:"waiting"`
	WriteErr error    `json:"-"`
}

// Status mirrors all that is waiting, and reads the record to its end.
func (r *Record) Status(ctx context.Context) (s Status, err error) {
	if err := r.sync(ctx, 0); err != nil {
		return s, err
	}
	if s.Waiting, s.WriteErr = r.pushAll(ctx, r.backlog(ctx), time.Time{}); s.WriteErr == nil && !r.ReadOnly {
		r.complain(unkept, r.pushUnkept(ctx))
	}
	if err := r.sync(ctx, 0); err != nil {
		return s, err
	}
	r.reading.Lock()
	defer r.reading.Unlock()
	c := &r.cache
	s.Since, s.Entries, s.Bytes, s.OriginalsBytes, s.SkippedCount = c.Since, c.Entries, c.Bytes, c.OriginalsBytes, c.SkippedCount
	s.Skipped, s.Waiting = append([]Skipped{}, c.Skipped...), append([]string{}, s.Waiting...)
	s.Writers = slices.AppendSeq([]Writer{}, maps.Values(c.Writers))
	slices.SortFunc(s.Writers, func(a, b Writer) int { return cmp.Or(b.Last.Compare(a.Last), cmp.Compare(a.Operator, b.Operator)) })
	for _, w := range s.Writers {
		s.Runs += w.Runs
	}
	return s, nil
}
