package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/message"
)

// ErrFull is Next's answer at the cap. It lasts only until messages are settled.
var ErrFull = errors.New("the hold is at its cap")

// ErrOutOfPages is ErrFull for want of channels, whatever the options' caps are.
var ErrOutOfPages = fmt.Errorf("%w on pages", ErrFull)

// hostedCap is the most unacknowledged messages that some hosted plans allow a connection before they close it.
const hostedCap = 1000

// HoldOptions say how a queue can be held safely.
type HoldOptions struct {
	// Quorum must be set for a quorum queue, which keeps its order only if released with care.
	Quorum bool
	// Get takes by basic.get, which is slow but neither deletes an auto-delete queue nor waits behind
	// a single active consumer. It would shuffle a quorum queue.
	Get bool
	// Attend keeps each page's consumer until its first message is settled, or longer after KeepConsumers.
	// If this connection's node dies, a quorum queue takes back only what a consumer holds, and keeps the
	// rest from everyone until that node returns. Where only a single consumer is active, attending costs
	// a wait and is given up.
	Attend bool
	// MaxMessages and MaxBytes cap what is held at once.
	MaxMessages int
	MaxBytes    int64
	// MaxChannels, if above zero, is the most channels that may hold messages at once. Pages grow to
	// fit. A login's quota needs this, because one channel too many closes the whole connection.
	MaxChannels int
	// Bytes is the size of all the bodies in the queue, or 0 if that is unknown. Where it is above MaxBytes,
	// pages are kept small for the large messages that are still to come.
	Bytes int64
	// Stow, if set, is given the messages that arrive in excess of what may wait in memory.
	Stow Stow
	// Observer may be nil.
	Observer Observer
	// Catch, if set, is how the hold takes. It then goes by time, and not by the depth.
	Catch *Catch
	// Protocols is nil for a broker that has no AMQP 1.0. A catch and basic.get take only over AMQP 0-9-1.
	Protocols *Protocols
}

// Delivery is a held message.
type Delivery struct {
	*message.Message
	Tag Tag
	// fetch stands in for a Message that has been stowed. Next never returns such a delivery.
	fetch func() (*message.Message, error)
	// sight is set for a message on a tail, from the first that raises a doubt about its protocol.
	sight *sight
}

// Tag identifies a message within its Hold.
type Tag struct {
	page *page
	// index is the place in the page. The page's channel numbers its deliveries from 1.
	index int
}

// Position is the message's place in the order of taking, from 0.
func (t Tag) Position() int { return t.page.first + t.index }

// Hold takes a queue's messages, in order, and keeps them unacknowledged on a connection of its
// own, with one channel for each page. Whatever ends the hold, all that was not settled returns
// to the queue.
//
// One goroutine, the taking one, may call Next, Extend, Release and the methods that say so. Any may call the rest.
type Hold struct {
	client   *Client
	conn     *connection
	queue    string
	opts     HoldOptions
	readOnly bool
	observer Observer
	// inMemory is the size of the bodies that wait for Next and are not stowed.
	inMemory atomic.Int64

	// Only the taking goroutine and the one fetch that it has started touch these.
	ready    []Delivery
	ahead    chan fetched
	spare    chan opened
	pageSize int
	dry      bool
	// onFirstPage is how many messages the first page has taken.
	onFirstPage int
	// handed counts the messages that Next has returned.
	handed int
	// wantsDrain means that a tail is to be opened as soon as it can be, and restless that one was
	// cancelled while messages may have been on their way to it.
	wantsDrain, restless bool
	// halted is why the observer wants no further page.
	halted error
	// catcher is nil unless the hold is a catch.
	catcher *catcher
	// choice is nil without the option Protocols.
	choice *choice

	// askingAhead is locked while AskAhead's question is under way, and answered is nil unless the queue answered the last.
	askingAhead wait.Mutex
	answered    atomic.Pointer[answer]

	settling wait.Mutex
	closing  sync.WaitGroup

	mu    sync.Mutex
	pages []*page
	// tail, if set, is the last of the pages. Only the taking goroutine changes it.
	tail *tail
	// typicalSize is the mean size of a body on the last page, and at least 1. It is 0 before the first.
	typicalSize int64
	// emptied counts the pages that have been settled, and whose channels are still closing.
	emptied   int
	total     int
	taken     int
	held      int
	heldBytes int64
	// takenBytes covers all that was taken, and handedBytes what Next has returned of that.
	takenBytes, handedBytes int64
	depthTracker            depthTracker
	failure                 error
	// allBack is as in AllBack.
	allBack bool
}

// Hold connects and reads the queue's depth. It takes nothing until Next is called.
func (c *Client) Hold(ctx context.Context, queue string, opts HoldOptions) (*Hold, error) {
	h := &Hold{client: c, queue: queue, opts: opts, readOnly: c.cfg.ReadOnly, pageSize: firstPage, observer: opts.Observer}
	if h.observer == nil {
		h.observer = noObserver{}
	}
	if opts.Protocols != nil {
		h.choice = &choice{Protocols: *opts.Protocols, window: SampleSize, familiar: map[Shape]bool{}}
		for _, shape := range opts.Protocols.Familiar {
			h.choice.familiar[shape] = true
		}
		if opts.Protocols.Arbiter == nil || opts.Catch != nil || opts.Get {
			h.choice.stage, h.choice.uncompared = onlyPlain, opts.Catch == nil
		}
	}
	if err := h.connect(ctx); err != nil {
		h.choice.close(c)
		return nil, err
	}
	if opts.Catch != nil {
		h.catcher, h.total = &catcher{Catch: *opts.Catch}, 0
	}
	h.depthTracker = newDepthTracker(h.total)
	return h, nil
}

// connect reads the depth, and meanwhile opens what the first page is likely to need.
func (h *Hold) connect(ctx context.Context) (err error) {
	if h.isChoosing() && h.choice.MayCompare {
		h.dialScoutAhead()
	}
	if h.conn, err = h.client.dial(ctx, "holding "+h.queue); err != nil {
		return err
	}
	if h.opts.Catch == nil && h.mayOpenAhead() {
		h.openSpare(0)
	}
	if h.total, err = h.depth(); err != nil {
		h.conn.close()
	}
	return err
}

// Total is the depth seen at the start. Next stops there, so that a message that fails again is
// not met twice.
func (h *Hold) Total() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.total
}

// Held is the number of messages taken and not settled.
func (h *Hold) Held() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.held
}

// AwaitPage waits for the page that is on its way, if any, so that Held counts all that was taken.
// Only the taking goroutine may call it.
func (h *Hold) AwaitPage() {
	if h.ahead != nil {
		h.ready = append(h.ready, (<-h.ahead).deliveries...) // A failure is in Err.
		h.ahead = nil
	}
}

// Consumers is how many of a quorum queue's consumers are this hold's. The queue counts a cancelled
// one for as long as it has messages, so there is one for each page.
func (h *Hold) Consumers() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	count := 0
	for _, p := range h.pages {
		if p.held > 0 || h.tail != nil && p == h.tail.page {
			count++
		}
	}
	return count
}

// Err says why the hold has broken, if it has. Its messages are then back in the queue.
func (h *Hold) Err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.failure
}

// Arrivals is the number of messages that have reached the queue since Total was read. It errs low.
func (h *Hold) Arrivals() (int, error) {
	h.mu.Lock()
	left := h.total - h.taken
	h.mu.Unlock()
	ready, err := h.depth()
	return max(ready-left, 0), err
}

// Extend lets Next take n more messages. Call it only after io.EOF.
func (h *Hold) Extend(n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.total, h.dry = h.handed+n, false
}

// Next returns the next message: ErrFull at the cap, and io.EOF at Total or once the queue has no
// more. Cancelling ctx ends only this call.
func (h *Hold) Next(ctx context.Context) (Delivery, error) {
	if c := h.catcher; c == nil && h.handed >= h.total || c != nil && c.ended {
		return Delivery{}, cmp.Or(h.Err(), io.EOF)
	}
	for len(h.ready) == 0 {
		if err := h.await(ctx); err != nil {
			return Delivery{}, err
		}
	}
	if h.isOverweight() {
		return Delivery{}, ErrFull
	}
	if err := h.unstow(&h.ready[0]); err != nil {
		return Delivery{}, err
	}
	d := h.ready[0]
	h.ready[0], h.ready = Delivery{}, h.ready[1:]
	h.handed++
	h.inMemory.Add(-int64(len(d.Body)))
	h.mu.Lock()
	defer h.mu.Unlock()
	h.handedBytes += int64(len(d.Body))
	return d, nil
}

// isOverweight reports whether the messages that Next has returned, and that are not settled, fill the cap in
// bytes. The hold itself may have more, since the broker sends a page whatever its size.
func (h *Hold) isOverweight() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	waiting := h.takenBytes - h.handedBytes
	return h.heldBytes-waiting >= h.opts.MaxBytes
}

// Probe asks a queue whose depth was 0 for one message, and fails unless the queue itself answers. The broker gives
// the depth of a quorum queue that has no leader as 0, too. A message that has just arrived is taken like any
// other, and counts in Total. If ctx ends first, the hold is lost. Call it before Next.
func (h *Hold) Probe(ctx context.Context) error {
	defer context.AfterFunc(ctx, h.conn.abort)()
	usual := h.opts.Get
	h.opts.Get = true
	h.Extend(1)
	err := h.await(context.WithoutCancel(ctx))
	h.opts.Get = usual
	h.Extend(len(h.ready))
	return err
}

// await waits for more messages, which it may or may not put in ready.
func (h *Hold) await(ctx context.Context) error {
	if h.catcher != nil {
		return h.awaitCatch(ctx)
	}
	if h.tail == nil && h.ahead == nil {
		if err := h.fetchAhead(); err != nil {
			return err
		}
	}
	if h.tail != nil {
		return h.awaitTail(ctx)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case f := <-h.ahead:
		h.ahead, h.ready = nil, f.deliveries
		if f.err != nil {
			return f.err
		}
	}
	_ = h.fetchAhead() // Whatever stops it stops the next call too.
	return nil
}

type fetched struct {
	deliveries []Delivery
	err        error
}

// fetchAhead starts on the next page, so that it travels while this one is worked on.
func (h *Hold) fetchAhead() error {
	if err := h.startDrain(); err != nil || h.tail != nil {
		return err
	}
	if h.dry || h.taken >= h.total {
		return cmp.Or(h.Err(), io.EOF)
	}
	size, err := h.roomForPage(h.total - h.taken)
	if err != nil {
		return err
	}
	if h.choice != nil {
		h.choice.drains = h.wantsDrain
	}
	ahead := make(chan fetched, 1)
	h.ahead = ahead
	go func() {
		deliveries, err := h.fetch(size)
		if errors.Is(err, ErrNoRoomForNative) && h.choice.stage == surveying {
			// It has taken nothing. Failing would keep the messages that have been copied from being settled.
			h.halt(err)
			err = nil
		}
		if err == nil && len(deliveries) > 0 {
			err = h.count()
		}
		if err != nil {
			deliveries, err = nil, h.fail(err)
		}
		ahead <- fetched{deliveries, err}
	}()
	return nil
}

func (h *Hold) depth() (ready int, err error) {
	now, err := h.askDepth()
	return now.Ready, err
}

// fail records the first failure and returns it.
func (h *Hold) fail(err error) error {
	if c := h.choice; c != nil && c.Arbiter != nil && !h.opts.Get && h.failedToConvert(err) {
		c.notePlainAndNative()
		c.breaksReaders.Store(true)
		err = ErrUnconverted
	}
	if errors.Is(err, ErrLost) {
		// Whoever notices first may see only a closed channel.
		err = cmp.Or(h.conn.lastingFailure(), err)
	}
	if errors.Is(err, ErrLost) && h.conn.wasExpelled() && min(h.Total(), h.opts.MaxMessages) > hostedCap {
		err = remedy.Errorf("%w (if this broker caps unacknowledged messages, as some hosted plans do, pass %s %d)", err, remedy.MaxHeld, hostedCap)
	}
	var refusal *Refusal
	if errors.As(err, &refusal) && refusal.Code == amqp.PreconditionFailed {
		// On a channel that only holds, this is the consumer timeout.
		err = fmt.Errorf("%w: it took back the held messages (%w)", ErrLost, err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failure == nil {
		h.failure = err
	}
	return h.failure
}
