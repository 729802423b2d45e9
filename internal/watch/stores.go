package watch

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/system/statefile"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/watch/alert"
	"github.com/acemq/acemq-tui/internal/watch/shared"
)

// A watcher remembers three things of a vhost: its alerts, each queue, and what the queues have in common.

const (
	// turnPatience is how long a visit waits for another watcher to leave the queue.
	turnPatience   = time.Second
	alertsPatience = 5 * time.Second
)

func remembered[T any](s *vhostState, key, path string) *shared.Value[T] {
	return &shared.Value[T]{
		File: statefile.File[T]{Disk: s.app.Journals().Disk(), Path: path}, Record: s.app.Team(), ReadOnly: s.app.Settings.ReadOnly, Key: key,
		Warn: func(message string, err error) {
			s.watcher.notices.warn(message, "vhost", s.vhost, "error", s.app.Wording().Error(err))
		},
	}
}

// update changes a value, along with whatever other watchers have added to it.
func update[T any](ctx context.Context, value *shared.Value[T], patience time.Duration, change func(*T)) (none T, _ error) {
	lock, err := value.File.Lock(patience)
	if err != nil {
		return none, err
	}
	defer lock.Close()
	return value.Update(ctx, change)
}

func (s *vhostState) memoryOf(queue string) *shared.Value[memory] {
	return remembered[memory](s, "queue-"+digest("", queue, nil), filepath.Join(s.app.Journals().QueueDir(s.broker, queue), "watch.json"))
}

func (s *vhostState) commonValue() *shared.Value[commonMemory] {
	return remembered[commonMemory](s, "vhost", filepath.Join(s.app.Journals().QueueDir(s.broker, ""), "watch.json"))
}

// isRemembered reports whether a watcher has ever had anything to remember of a queue. It reads the record once in a
// pass, and not once for each of a thousand empty queues.
func (s *vhostState) isRemembered(ctx context.Context, value *shared.Value[memory]) bool {
	if value.File.Exists() {
		return true
	}
	if s.recorded == nil {
		memos, _ := s.app.Team().Memos(ctx, shared.Topic) // The record tells of its own trouble.
		s.recorded = map[string]bool{}
		for key := range memos {
			s.recorded[key] = true
		}
	}
	return s.recorded[value.Key]
}

// takeTurn keeps other watchers out of a queue until it is ended. The broker gives a message to only one of them, but
// one that comes straight back must not be found before its try has been counted.
func (s *vhostState) takeTurn(ctx context.Context, q *queue, value *shared.Value[memory]) (end func(), _ error) {
	here, err := value.File.Lock(turnPatience)
	if err != nil {
		return nil, err
	}
	unlock := func() {}
	if !s.app.Settings.ReadOnly {
		for late := range wait.Poll(ctx, turnPatience/10, turnPatience) {
			if unlock, err = s.app.Team().TryLock(ctx, "watch "+q.Queue); late || !errors.Is(err, broker.ErrLocked) {
				break
			}
		}
	}
	// The lock is advisory, so any other failure to take it stops nothing.
	if errors.Is(err, broker.ErrLocked) && !q.assignment.Allowed().With(s.app.Allowed()...).Has(hazard.Locked) {
		_ = here.Close()
		return nil, turnError{hazard.Refuse(hazard.Locked, "a watcher on another machine is at work there. Its lock may outlast a node that has died")}
	}
	return func() {
		unlock()
		_ = here.Close()
	}, nil
}

// turnError is for a queue in which it is another machine's turn.
type turnError struct{ *hazard.Refusal }

func (e turnError) Unwrap() error { return e.Refusal }

// alertStore keeps a vhost's alerts. Its file is named for the broker's address, which is known while the broker is away.
type alertStore struct{ *shared.Value[alert.State] }

func (s *vhostState) alertStore() alertStore {
	dir, address := s.app.Settings.StateDir, slices.Min(s.app.Settings.Addresses)
	value := remembered[alert.State](s, "alerts", filepath.Join(dir, "alerts", digest(address, s.vhost, nil)+".json"))
	value.Missing = func() alert.State { return alert.Inherited(value.File.Disk, dir, address, s.vhost) }
	return alertStore{value}
}

// Read also mends a damaged file, keeps it current for a time when the broker is away, and makes up for writes to the
// record that have failed.
func (s alertStore) Read(ctx context.Context) (alert.State, error) {
	state, err := s.Value.Read(ctx)
	if errors.Is(err, statefile.ErrDamaged) || err == nil && !s.IsInStep() {
		return s.Update(ctx, func(*alert.State) {})
	}
	return state, err
}

func (s alertStore) Update(ctx context.Context, change func(*alert.State)) (alert.State, error) {
	return update(ctx, s.Value, alertsPatience, change)
}
