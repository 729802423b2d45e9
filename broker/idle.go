package broker

import (
	"fmt"
	"time"
)

const (
	// idleCheck is the silence after which a short page asks whether the queue has run dry.
	idleCheck = 150 * time.Millisecond
	// starvation is how long a queue may have messages ready and deliver none.
	starvation = 15 * time.Second
	// chatter is more bytes than replies and heartbeats add up to: a body is on its way.
	chatter = 4 << 10
)

func errStarved(ready int) error {
	return fmt.Errorf("the queue has %d messages ready but delivers none: a single active consumer may be ahead", ready)
}

// idleWatch decides when to stop waiting for messages that were counted but have not come, because
// they expired or another client took them.
type idleWatch struct {
	hold     *Hold
	count    int
	received int64
	since    time.Time
	empty    int
}

// idleVerdict is the result of a check that began when so many messages had arrived.
type idleVerdict struct {
	count int
	dry   bool
	err   error
}

// checkAside runs check in the background. The watch must be left alone until the verdict has been received.
func (w *idleWatch) checkAside(count int) <-chan idleVerdict {
	verdict := make(chan idleVerdict, 1)
	go func() {
		dry, err := w.check(count)
		verdict <- idleVerdict{count, dry, err}
	}()
	return verdict
}

func (w *idleWatch) check(count int) (dry bool, err error) {
	received := w.hold.conn.socket.received.Load()
	arriving := count > w.count || received-w.received > chatter
	w.count, w.received = count, received
	if arriving {
		w.since, w.empty = time.Now(), 0
		return false, nil
	}
	now, err := w.hold.askDepth()
	switch ready := now.Ready; {
	case err != nil:
		return false, err
	case w.hold.isLeaderless(now) && time.Since(w.since) < starvation:
		// A true answer would count the consumer that is waiting here. The queue is electing a leader.
		w.empty = 0
	case ready == 0:
		// A busy broker counts a message as taken well before it has written it to the socket.
		w.empty++
		return w.empty >= 5, nil
	case time.Since(w.since) > starvation:
		return false, errStarved(ready)
	}
	return false, nil
}
