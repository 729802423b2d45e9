package run

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/look"
)

const (
	// mostWaiting bounds the looks that wait for their turn, since each has a connection.
	mostWaiting = 64
	// longestWait is how long such a look may keep its messages from other clients.
	longestWait = 30 * time.Second

	turnIsFarOff hold.Reason = "its turn in the run had not come"
)

// waitingLooks are those that have listed a queue and still hold it, so that its turn need not take the messages again. A
// look that is not among them costs only time. The zero value keeps none. It is safe for concurrent use.
type waitingLooks struct {
	mu sync.Mutex
	// room is what they may add up to.
	room  budget
	looks map[*part]waitingLook
}

type waitingLook struct {
	*look.Look
	timer *time.Timer
	// expired is closed when the timer has released the look.
	expired chan struct{}
}

// makeRoom gives the looks half of the hold cap, provided that each of the claims fits into the other half.
func (w *waitingLooks) makeRoom(whole budget, claims []claim) {
	half := budget{queues: mostWaiting, messages: whole.messages / 2, bytes: whole.bytes / 2}
	if !slices.ContainsFunc(claims, func(c claim) bool { return !half.covers(c) }) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.room, w.looks = half, map[*part]waitingLook{}
	}
}

// keep reports whether a look is now to wait for its part's turn.
func (w *waitingLooks) keep(p *part, l *look.Look) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !l.Holds() || !l.Lease.KeepsOrderIfKilled() || len(w.looks) >= w.room.queues || !w.room.covers(w.sum().plus(heldBy(l))) {
		return false
	}
	expired := make(chan struct{})
	timer := time.AfterFunc(longestWait, func() {
		defer close(expired)
		w.noteRelease(p, l.Release(turnIsFarOff))
	})
	w.looks[p] = waitingLook{l, timer, expired}
	return true
}

func heldBy(l *look.Look) claim {
	status := l.Status()
	if status.Held == 0 {
		return claim{}
	}
	// It may hold more than it has read.
	return claim{messages: status.Held, bytes: status.Bytes * int64(status.Held) / int64(max(status.Rows, 1))}
}

// held is what the looks hold now.
func (w *waitingLooks) held() claim {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.sum()
}

func (w *waitingLooks) sum() (total claim) {
	for _, l := range w.looks {
		total = total.plus(heldBy(l.Look))
	}
	return total
}

// take returns a part's look, or nil. It may have ended meanwhile. Close it.
func (w *waitingLooks) take(p *part) *look.Look {
	if taken, found := w.remove(only(p))[p]; found {
		return taken.stopWaiting()
	}
	return nil
}

func only(p *part) func(*part) bool { return func(other *part) bool { return other == p } }

// release lets go of the looks of some parts.
func (w *waitingLooks) release(which func(*part) bool) {
	var releases sync.WaitGroup
	for p, l := range w.remove(which) {
		releases.Go(func() { w.noteRelease(p, l.stopWaiting().Close()) })
	}
	releases.Wait()
}

func (w *waitingLooks) releaseAll() { w.release(func(*part) bool { return true }) }

func (w *waitingLooks) remove(which func(*part) bool) map[*part]waitingLook {
	w.mu.Lock()
	defer w.mu.Unlock()
	removed := map[*part]waitingLook{}
	for p, l := range w.looks {
		if which(p) {
			delete(w.looks, p)
			removed[p] = l
		}
	}
	return removed
}

// stopWaiting returns the look once its timer can do nothing more to it.
func (l waitingLook) stopWaiting() *look.Look {
	if !l.timer.Stop() {
		<-l.expired
	}
	return l.Look
}

// noteRelease keeps a release's error for the run's result. The part's turn would only find that messages are gone.
func (w *waitingLooks) noteRelease(p *part, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p.releaseErr = errors.Join(p.releaseErr, err)
}
