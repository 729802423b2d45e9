package team

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

// excerptSize is how much of a journal and its originals is sent before the confirms are awaited.
const excerptSize = 4 << 20

// mirror copies one journal to the record while its run writes it.
//
// The run waits for the broker's confirm wherever it waits for the disk. So an intent is in the record before its
// message is published, and an outcome and its originals before the message is acknowledged. A colleague who resumes
// the run after this machine has gone knows exactly what this machine would have known.
type mirror struct {
	record *Record
	// ctx has no deadline, since a run that has been stopped still records its end.
	ctx    context.Context
	run    string
	unlock func()
	// isRequired halts the run if the record fails. isDeferred leaves out a watcher's run until it has a message to move.
	isRequired bool

	mu         wait.Mutex
	isDeferred bool
	// mayHaveSequels is set for a resumed run until the record has it, since it may be older than the record.
	mayHaveSequels bool
	// at is how far the journal is in the record, or nil before the first flush.
	at *journal.Place
	// tenure is that of the run's lock, if it was ever taken, when the record was last searched for a rival, at searchedAt.
	tenure     broker.Tenure
	wasLocked  bool
	searchedAt time.Time
	// attempts counts the calls of Retry, and searchedFor is that count at the last search.
	attempts, searchedFor int
}

// Mirror has a run copied to the record from now on, and shows it as under way until its journal is closed. allowed are
// the hazards that the run accepts.
func (r *Record) Mirror(ctx context.Context, w *journal.Writer, allowed hazard.Set) {
	var h journal.Header
	var isResumed bool
	w.Read(func(s *journal.State) { h, isResumed = s.Header, s.Moved+s.Discarded > 0 })
	// An earlier format has messages in the journal itself.
	if h.IsOfEarlierFormat() || r.ReadOnly || !r.Exists(ctx) || !r.isFor(ctx, h) {
		return
	}
	m := &mirror{record: r, ctx: context.WithoutCancel(ctx), run: h.Run, isDeferred: h.Rule != "" && r.markOf(h.Run).Lines == 0}
	m.isRequired = h.Undoes != "" && !allowed.Has(hazard.Duplicate) && r.mayShare(h.Undoes)
	m.mayHaveSequels = isResumed && r.markOf(h.Run).Lines == 0
	m.unlock, _ = r.lock(ctx, m.lockName(), 0) // The run is new, or LockRun has had its say.
	m.tenure, m.searchedFor = r.Broker.Tenure(ctx, m.lockName()), 1
	m.wasLocked = m.tenure.Lasts()
	w.MirrorTo(m)
}

// isFor is false of a run on another broker, which can be abandoned from anywhere.
func (r *Record) isFor(ctx context.Context, h journal.Header) bool {
	here, err := r.Vhost.Identity(ctx)
	return err == nil && isAt(h.Broker, here) || h.Record != journal.UnknownRecord && h.Record == r.Stamp(ctx) || r.markOf(h.Run).Lines > 0
}

func (m *mirror) lockName() string { return runLock(journal.WholeOf(m.run)) }

func (m *mirror) Flush() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.push(); err != nil {
		return err
	}
	return m.stopForRival()
}

func (m *mirror) push() error {
	r := m.record
	if m.isDeferred = m.isDeferred && !r.isWorthSharing(m.run); m.isDeferred {
		return nil
	}
	err := r.recentWriteFailure()
	if err == nil && m.mayHaveSequels {
		err = r.pushBetweenSequels(m.ctx, m.run)
		m.mayHaveSequels = err != nil
	}
	if err == nil || m.isRequired {
		m.at, err = r.push(m.ctx, m.run, m.at)
	}
	if err != nil && m.isRequired {
		return cannotRecordUndo(err)
	}
	r.complain(unwritten, err)
	return nil
}

// stopForRival halts a run that another machine has taken up.
//
// Say that a laptop sleeps in the middle of a run. Its lock goes with its connection, and a colleague resumes the run.
// When the laptop wakes, the broker confirms its lines as before, but the record now passes them over. So whenever the lock
// or the broker has been lost, the run reads the record before it acts on another line.
func (m *mirror) stopForRival() error {
	r := m.record
	isUnsure := m.wasLocked && !m.tenure.Lasts() && time.Since(m.searchedAt) > fresh
	if m.isDeferred || !isUnsure && m.attempts <= m.searchedFor {
		return nil
	}
	ctx, cancel := context.WithTimeout(m.ctx, patience)
	defer cancel()
	tenure := r.Broker.Tenure(ctx, m.lockName())
	err := r.sync(m.ctx, 0)
	if m.searchedAt, m.searchedFor = time.Now(), m.attempts; err != nil {
		m.searchedAt = m.searchedAt.Add(retryAfter)
		return nil // The record never holds up a run. What it does by itself is split off later.
	}
	m.tenure = tenure
	shared, _ := r.sharedRun(m.run)
	if _, err := r.Journals.Locate(m.run, shared.Mark); errors.Is(err, journal.ErrDiverged) {
		return remedy.Errorf("another machine has taken up the run while this one was cut off, so it stops here: %s says how far that has got",
			remedy.Command("history", journal.WholeOf(m.run)))
	}
	if undos, _ := r.Journals.Runs(journal.UndosOf(m.run)); len(undos) > 0 {
		return fmt.Errorf("%s has undone the run while this machine was cut off, so it stops here", undos[0].Operator)
	}
	return nil
}

func (m *mirror) Retry() {
	m.record.retryWrites()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.attempts++
}

// Close also mirrors the runs that could not be before, now that nothing is waiting.
func (m *mirror) Close() {
	m.record.retryWrites()
	m.mu.Lock()
	_ = m.push() // There is nothing left to halt.
	m.mu.Unlock()
	m.unlock()
	if journal.WholeOf(m.run) == m.run && !m.isDeferred {
		m.record.CatchUp(m.ctx)
	}
}

// isWorthSharing is false of a watcher's run that has done nothing, which the watcher deletes.
func (r *Record) isWorthSharing(run string) bool {
	s, err := r.Journals.Summary(run)
	return err == nil && (s.Rule == "" || s.End.Moved+s.End.InDoubt+s.End.Discarded > 0)
}

// Push mirrors a journal that has been written in one step.
func (r *Record) Push(ctx context.Context, run string) {
	if r.ReadOnly || !r.Exists(ctx) {
		return
	}
	err := r.recentWriteFailure()
	if err == nil {
		_, err = r.push(ctx, run, nil)
	}
	r.complain(unwritten, err)
}

// push sends a journal from a place to its end, and returns how far that has got. With nil it starts where the record ends.
func (r *Record) push(ctx context.Context, run string, at *journal.Place) (*journal.Place, error) {
	if at == nil {
		start, err := r.Journals.Locate(run, r.markOf(run))
		if err != nil {
			return nil, err
		}
		at = &start
	}
	for {
		excerpt, err := r.Journals.Excerpt(run, *at, excerptSize)
		if err != nil || len(excerpt.Lines) == 0 {
			return at, err
		}
		err = r.send(ctx, run, excerpt)
		if r.noteWrite(err); err != nil {
			return at, err
		}
		at = &excerpt.To
		r.mu.Lock()
		r.pushed[run] = at.Mark
		r.mu.Unlock()
		if !excerpt.HasMore {
			return at, nil // What has been written since is the next flush's.
		}
	}
}

// markOf is how much of a run the record is known to have. Sending some of that again would do no harm.
func (r *Record) markOf(run string) journal.Mark {
	r.mu.Lock()
	mark, isPushed := r.pushed[run]
	r.mu.Unlock()
	if shared, isShared := r.sharedRun(run); isShared && !isPushed {
		return shared.Mark
	}
	return mark
}

func (r *Record) sharedRun(run string) (sharedRun, bool) {
	r.reading.Lock()
	defer r.reading.Unlock()
	if shared := r.cache.Runs[run]; shared != nil {
		return *shared, true
	}
	return sharedRun{}, false
}

func (r *Record) forgetPushed(run string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.pushed, run)
}

// send writes an excerpt's originals first, so that the record never names a frame that it lacks.
func (r *Record) send(ctx context.Context, run string, excerpt journal.Excerpt) (err error) {
	e := r.newEntry(kindLines)
	e.Run, e.From = run, excerpt.From.Mark
	if e.Kept, err = r.sendFrames(ctx, run, excerpt.Frames); err != nil {
		return err
	}
	e.Lacks = e.Kept == 0 && len(excerpt.Frames) > 0
	lines := excerpt.Lines
	if e.From.Lines == 0 {
		if lines, err = r.redact(lines); err != nil {
			return fmt.Errorf("the journal of run %s cannot be read: %w", run, err)
		}
	}
	e.payload = bytes.Join(lines, nil)
	// An undo must know of this even when it cannot read the record. Without the note it goes by the record alone.
	isFirst := e.From.Lines == 0 && !r.Journals.IsShared(run)
	if isFirst {
		_ = r.Journals.SetShared(run, true)
	}
	if err = r.write(ctx, Stream, e); isFirst && errors.Is(err, broker.ErrDenied) {
		_ = r.Journals.SetShared(run, false)
	}
	return err
}

// redact returns the first lines of a journal as the record may have them.
func (r *Record) redact(lines [][]byte) ([][]byte, error) {
	if len(lines) < journal.HeadLines {
		return nil, errors.New("it has no request")
	}
	var header journal.Header
	var second journal.Record
	err := errors.Join(json.Unmarshal(lines[0], &header), json.Unmarshal(lines[1], &second))
	if err != nil {
		return nil, err
	}
	if header, second.Request, err = r.Redact(header, second.Request); err != nil {
		return nil, err
	}
	var head bytes.Buffer
	encoder := json.NewEncoder(&head)
	err = errors.Join(encoder.Encode(header), encoder.Encode(second))
	return slices.Concat([][]byte{head.Bytes()}, lines[journal.HeadLines:]), err
}
