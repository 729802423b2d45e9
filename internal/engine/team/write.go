package team

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/message"
)

// newEntry starts an entry of this operator's.
func (r *Record) newEntry(k kind) entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	record := cmp.Or(r.id, rand.Text()) // A new id counts only if the stream is empty.
	return entry{Format: format, Version: version, Kind: k, ID: rand.Text(), Record: record, At: time.Now().UTC(), Operator: r.Operator}
}

// write returns once the broker has confirmed some entries, and allows it the patience for each megabyte.
func (r *Record) write(ctx context.Context, stream string, entries ...entry) error {
	var messages []*message.Message
	size := 0
	for _, e := range entries {
		pieces, err := r.codec.encode(e, stream)
		if err != nil {
			return err
		}
		for _, piece := range pieces {
			size += len(piece.Body)
		}
		messages = append(messages, pieces...)
	}
	ctx, cancel := context.WithTimeout(ctx, patience*time.Duration(1+size/pieceSize))
	defer cancel()
	err := r.Broker.Send(ctx, messages)
	if errors.Is(err, broker.ErrNotFound) {
		return remedy.Errorf("%w; to mend that, run: %s", err, remedy.Command("team", "init"))
	}
	return explain(err)
}

// writeAndRead returns once this machine has read the record up to and including some new entries. Whatever anybody had
// written before is then known here, even on a node whose replica lags.
func (r *Record) writeAndRead(ctx context.Context, entries ...entry) error {
	if err := r.sync(ctx, retryAfter); err != nil {
		return err
	}
	// The cache's lock keeps this machine's other processes from reading the entries first.
	r.reading.Lock()
	defer r.reading.Unlock()
	lock, err := r.cacheFile().Lock(cachePatience)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := r.write(ctx, Stream, entries...); err != nil {
		return err
	}
	r.awaited = entries[len(entries)-1].ID
	for late := range wait.Poll(ctx, 20*time.Millisecond, patience) {
		began := time.Now()
		switch err := r.readLocked(ctx); {
		case err != nil:
			return explain(err)
		case r.awaited == "":
			r.readAt, r.readErr = began, nil
			return nil
		case late:
			return fmt.Errorf("this node's replica of %s is more than %s behind", Stream, patience)
		}
	}
	return ctx.Err()
}

// ShareVerification adds this machine's latest verification of a run, so that every receipt has it. The next one does as
// well, so a failure is not told.
func (r *Record) ShareVerification(ctx context.Context, run string) {
	if r.ReadOnly || r.sync(ctx, retryAfter) != nil {
		return
	}
	e := r.newEntry(kindVerification)
	e.Run = run
	var err error
	if e.payload, err = disk.ReadFile(r.Journals.Disk(), r.Journals.VerificationPath(run)); err == nil {
		_ = r.write(ctx, Stream, e)
	}
}

// recentWriteFailure spares a run the wait for a record that has just failed.
func (r *Record) recentWriteFailure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.writeErrAt) < retryAfter {
		return r.writeErr
	}
	return nil
}

func (r *Record) noteWrite(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writeErr, r.writeErrAt = err, time.Now()
}

// retryWrites has the next write tried, unless it is the login that may not.
func (r *Record) retryWrites() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !errors.Is(r.writeErr, broker.ErrDenied) {
		r.writeErr = nil
	}
}
