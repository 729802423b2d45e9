package team

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

// catchUpTime is how long an ordinary command goes on to further runs that wait to be mirrored.
const catchUpTime = 2 * time.Second

// CatchUp reads the record, and mirrors for a short while what it lacks of this machine's runs.
func (r *Record) CatchUp(ctx context.Context) {
	if r.ReadOnly || r.sync(ctx, retryAfter) != nil || r.recentWriteFailure() != nil {
		return
	}
	waiting := r.backlog(ctx)
	if left, err := r.pushAll(ctx, waiting, time.Now().Add(catchUpTime)); err != nil && ctx.Err() == nil {
		r.complain(behind, remedy.Errorf("%s: %w", text.Count(len(left), "run"), err))
	}
}

// pushAll returns the runs that it has not got to. The zero time is no deadline.
func (r *Record) pushAll(ctx context.Context, runs []string, deadline time.Time) (left []string, err error) {
	for i, run := range runs {
		if !deadline.IsZero() && time.Now().After(deadline) {
			return runs[i:], nil
		}
		// A journal that has diverged, or that cannot be read, must not keep the others out.
		if err := r.pushBetweenSequels(ctx, run); err != nil && r.recentWriteFailure() != nil {
			return runs[i:], err
		}
	}
	return nil, nil
}

// pushBetweenSequels mirrors a run so that the record never has it without its sequels: the runs that have undone it, or
// have sent its originals. A colleague who saw a discard alone would put its messages back a second time.
//
// So they go before it, in case this command is cut short. They go again after it, since retention takes the oldest entries
// first. A reader passes over the lines that it has.
func (r *Record) pushBetweenSequels(ctx context.Context, run string) error {
	var sequels []string
	if s, err := r.Journals.Summary(run); err == nil && r.markOf(run).Lines == 0 {
		topics := []journal.Topic{journal.UndosOf(run)}
		if journal.WholeOf(run) == run {
			topics = append(topics, journal.ResendsOf(run))
		}
		all, _ := r.Journals.Runs(topics...) // The history tells of those that cannot be read.
		sequels = oldestFirst(slices.DeleteFunc(all, func(other journal.Summary) bool {
			return other.IsOfEarlierFormat() || !isAt(other.Broker, s.Broker)
		}))
	}
	for _, sequel := range sequels {
		if _, err := r.push(ctx, sequel, nil); err != nil {
			return err
		}
	}
	if _, err := r.push(ctx, run, nil); err != nil {
		return err
	}
	for _, sequel := range sequels {
		start, err := r.Journals.Locate(sequel, journal.Mark{})
		if err == nil {
			_, err = r.push(ctx, sequel, &start)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// backlog lists the journals of which this machine has more than the record, oldest first.
func (r *Record) backlog(ctx context.Context) (waiting []string) {
	here, err := r.Vhost.Identity(ctx)
	if err != nil {
		return nil
	}
	r.reading.Lock()
	defer r.reading.Unlock()
	c := &r.cache
	var candidates []string
	for run, shared := range c.Runs {
		if !shared.Final && r.Journals.Size(run) > shared.Size {
			candidates = append(candidates, run)
		}
	}
	for _, record := range []string{c.ID, journal.UnknownRecord} {
		runs, _ := r.Journals.IDs(journal.MirroredTo(record)) // The history tells of a folder that cannot be read.
		candidates = append(candidates, slices.DeleteFunc(runs, func(run string) bool { return c.Runs[run] != nil })...)
	}
	var due []journal.Summary
	for _, run := range candidates {
		s, err := r.Journals.Summary(run)
		// A run that began before the oldest entry has been in the record, until retention took it.
		isMeant := c.Runs[run] != nil || (s.Record == c.ID || isAt(s.Broker, here)) && s.Started.After(c.Since.Add(-clockSlack))
		if err == nil && isMeant && !r.Journals.RunningHere(run) && (c.Runs[run] != nil || r.isWorthSharing(run)) && r.isAhead(run) {
			due = append(due, s)
		}
	}
	return oldestFirst(due)
}

// isAhead reports whether a journal goes on behind what the record has of it. The caller has r.reading.
func (r *Record) isAhead(run string) bool {
	r.mu.Lock()
	mark, isPushed := r.pushed[run]
	r.mu.Unlock()
	if shared := r.cache.Runs[run]; shared != nil && !isPushed {
		mark = shared.Mark
	}
	at, err := r.Journals.Locate(run, mark)
	rest, restErr := r.Journals.Excerpt(run, at, 1)
	return errors.Join(err, restErr) == nil && len(rest.Lines) > 0
}

// isAt is stricter than Broker.Is. Many brokers have the same name, and a run must not end up in another's record.
func isAt(then, here journal.Broker) bool {
	return then.Is(here) && slices.ContainsFunc(then.Hosts(), func(host string) bool { return slices.Contains(here.Hosts(), host) })
}

func oldestFirst(runs []journal.Summary) (ids []string) {
	slices.SortStableFunc(runs, func(a, b journal.Summary) int { return a.Started.Compare(b.Started) })
	for _, s := range runs {
		ids = append(ids, s.Run)
	}
	return ids
}
