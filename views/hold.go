package views

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
)

// idleLimit is how long messages are kept from other clients for an operator who presses no key.
func idleLimit() (time.Duration, error) {
	setting := cmp.Or(strings.TrimSpace(os.Getenv("ACEMQ_IDLE_RELEASE")), "5m")
	limit, err := time.ParseDuration(setting)
	if err != nil || limit <= 0 {
		return 0, app.Usage(fmt.Errorf("ACEMQ_IDLE_RELEASE is %q: set it to a duration above zero, such as 90s or 10m", setting))
	}
	return limit, nil
}

// hold decides when a look lets go. It works apart from the UI's goroutine, which stands still
// while an editor has the terminal.
type hold struct {
	look       *app.Look
	notices    *notices
	stopTaking context.CancelFunc
	// taken is closed when the look has stopped reading.
	taken chan struct{}
	// inUse is locked by a run and by a release, so that neither starts under the other.
	inUse sync.Mutex
	// reason says why the messages were given back, once they have been.
	reason atomic.Pointer[string]
}

// watch lets go when the operator has left, before the broker would take the messages back, and
// when it has.
func (h *hold) watch(ctx context.Context, lastKey *atomic.Int64, idleLimit time.Duration) {
	start := time.Now()
	for h.reason.Load() == nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(2 * heartbeat):
		}
		switch status := h.look.Status(); {
		case status.Lost != nil || status.Released:
			h.release("the connection was lost")
		case time.Since(start) > h.look.HoldFor():
			h.release("held for as long as is safe")
		case min(time.Since(start), time.Since(time.Unix(0, lastKey.Load()))) > idleLimit:
			h.release("idle")
		}
	}
}

// release waits for a run to end. A nil hold has nothing to give back.
func (h *hold) release(reason string) {
	if h == nil {
		return
	}
	h.stopTaking()
	defer h.use()()
	h.notices.fail(h.look.Release())
	h.reason.CompareAndSwap(nil, &reason)
}

// use keeps the messages from being released until the result is called.
func (h *hold) use() (done func()) {
	if h == nil {
		return func() {}
	}
	h.inUse.Lock()
	return h.inUse.Unlock
}

// holdOn returns the session's hold on a queue, or nil.
func (s *session) holdOn(queue string) *hold {
	if t, ok := find[*triage](s); ok && t.isQueue() && t.source.Name == queue {
		return t.hold
	}
	return nil
}
