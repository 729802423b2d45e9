package broker

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// longWait is more than a healthy broker needs for any one request.
	longWait = 4 * time.Second
	// afterLongWait is what further requests get in a hurry, once one has gone unanswered.
	afterLongWait = 500 * time.Millisecond
)

// Waits oversees the requests of any number of clients. The zero Waits is ready, and is safe for concurrent use.
//
// A broker keeps a question about a queue whose node has died waiting for a minute, on a connection that is
// sound. Much of what asks cannot take a context, since a release or an acknowledgement that stops half-way does
// harm. So Ctrl-C does not cancel such requests. It cuts only those that have stopped making sense.
type Waits struct {
	hurries, long atomic.Int32
	// cut means that a request has been cut in the present hurry.
	cut atomic.Bool
}

// Hurry has each request that goes unanswered for a few seconds fail with ErrLost, until done is called.
func (w *Waits) Hurry() (done func()) {
	w.hurries.Add(1)
	return sync.OnceFunc(func() {
		if w.hurries.Add(-1) == 0 {
			w.cut.Store(false)
		}
	})
}

// AnyLong reports whether some request has been waiting for longer than a healthy broker takes.
func (w *Waits) AnyLong() bool { return w.long.Load() > 0 }

// watch calls giveUp if a request outlasts its timeout, or a hurry's. Call stop when the request has ended.
func (w *Waits) watch(timeout time.Duration, giveUp func()) (stop func()) {
	began, ended := time.Now(), make(chan struct{})
	// Nearly every request ends before this fires, and so costs no goroutine.
	slow := time.AfterFunc(min(timeout, afterLongWait), func() { w.oversee(began, timeout, ended, giveUp) })
	return func() {
		slow.Stop()
		close(ended)
	}
}

func (w *Waits) oversee(began time.Time, timeout time.Duration, ended <-chan struct{}, giveUp func()) {
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for isLong := false; ; {
		waited := time.Since(began)
		if waited >= longWait && !isLong {
			isLong = true
			w.long.Add(1)
			defer w.long.Add(-1)
		}
		if hurried := w.hurries.Load() > 0; waited >= timeout || hurried && (isLong || w.cut.Load()) {
			w.cut.Store(hurried)
			giveUp()
			return
		}
		select {
		case <-ended:
			return
		case <-tick.C:
		}
	}
}
