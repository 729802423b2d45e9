package broker

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/system/wait"
)

const (
	// The broker counts a prefetch in messages, not bytes. So pages start small, and grow only as
	// far as the sizes seen so far allow.
	firstPage  = 4
	pageGrowth = 16
	fullPage   = 1000
	pageBytes  = 16 << 20
	// largestPage is the highest prefetch that AMQP can ask for.
	largestPage = 65535

	// singleActiveWait is how long a second consumer goes unserved before the first is taken to be in its way.
	singleActiveWait = 2 * time.Second

	// A federated queue pulls its upstream's messages for any consumer whose priority is 0 or more. Below
	// that, a look leaves them where they are, and an application's own consumers are served first.
	pagePriority, tailPriority = -2, -1

	// ConsumerTag is that of every consumer that a Hold starts.
	ConsumerTag = "acemq-tui"
	// consumerTimeout is asked of a quorum queue in place of its own. From RabbitMQ 4.3, a timeout takes the
	// messages back and leaves the channel open, so an acknowledgement just after it succeeds and removes nothing.
	consumerTimeout = 7 * 24 * time.Hour
)

var (
	errTakenBack  = fmt.Errorf("%w: it took back the held messages", ErrLost)
	errSkippedTag = errors.New("the broker skipped a delivery tag, so an acknowledgement could remove the wrong message")
)

// page is one channel and the messages held on it. Short channels keep acknowledging cheap: the
// broker searches a channel's whole list for every ack.
type page struct {
	ch *amqp.Channel
	// link takes the place of ch on a page that is held over AMQP 1.0.
	link  *link
	first int
	// prefetch is what the channel gives its next consumer.
	prefetch int
	// sizes has each message's body size, or -1 once it is settled.
	sizes []int32
	held  int
	// settled is how many messages at the page's start are all settled.
	settled int
	// sifts means that a catch has taken the page from the backlog.
	sifts bool
	// quiet is done once the page has no consumer, or is closing. cancelled is set on the way there.
	quiet     wait.Once
	cancelled atomic.Bool
	// ended is closed once the channel is, and the hold knows the reason.
	ended chan struct{}
}

type opened struct {
	ch       *amqp.Channel
	prefetch int
	err      error
}

// open prepares a channel for a page, and sets its prefetch unless that is 0. Its acks go in transactions, because
// a quorum queue drops plain acks that are soon followed by a close.
func open(conn *connection, prefetch int) (o opened) {
	o.prefetch = prefetch
	o.err = conn.call(func() (err error) {
		if o.ch, err = conn.Channel(); err != nil {
			return err
		}
		if err := o.ch.Tx(); err != nil || prefetch == 0 {
			return err
		}
		return o.ch.Qos(prefetch, 0, false)
	})
	return o
}

// openSpare starts on the next page's channel, unless there is one.
func (h *Hold) openSpare(prefetch int) {
	if h.spare == nil {
		spare, conn := make(chan opened, 1), h.conn
		h.spare = spare
		go func() { spare <- open(conn, prefetch) }()
	}
}

// mayOpenAhead reports whether a channel may be opened that could turn out not to be needed.
func (h *Hold) mayOpenAhead() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.opts.MaxChannels == 0 && h.client.roomFor(h.conn, len(h.pages)+h.emptied+mostRuns)
}

// channels is how many pages may be open at once. The connection also needs channels for questions.
func (h *Hold) channels() int {
	most := int(h.conn.Config.ChannelMax) - 1
	if most > 2*mostRuns {
		most -= mostQuestions // Only with so many does mayOpenAhead let it have more than one.
	}
	if h.opts.MaxChannels > 0 {
		most = min(most, h.opts.MaxChannels)
	}
	return max(most, 1)
}

// roomForPage is the size of the next page, of which at most so many messages are wanted, or why there is to be none.
func (h *Hold) roomForPage(wanted int) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.failure != nil:
		return 0, h.failure
	case h.halted != nil:
		return 0, h.halted
	case h.held >= h.opts.MaxMessages || h.heldBytes >= h.opts.MaxBytes:
		return 0, ErrFull
	case len(h.pages) >= h.channels():
		return 0, ErrOutOfPages
	}
	size := nextPageSize(h.usualPageSize(), min(wanted, h.opts.MaxMessages-h.held), h.channels()-len(h.pages))
	if h.heldBytes > 0 {
		size = min(size, int((h.opts.MaxBytes-h.heldBytes)/max(h.heldBytes/int64(h.held), h.typicalSize, 1))+1)
	}
	return size, nil
}

// usualPageSize needs mu locked.
//
// The library keeps each channel's last message in memory for as long as the channel is open. A look at large
// messages, one to a page, would so keep them all. Its pages double as those add up, and what does not fit is
// stowed. A hold that settles closes its pages as it goes.
func (h *Hold) usualPageSize() int {
	if h.opts.Stow == nil || h.held < h.taken {
		return h.pageSize
	}
	var kept int64
	for _, p := range h.pages {
		if len(p.sizes) > 0 {
			kept += int64(p.sizes[len(p.sizes)-1])
		}
	}
	const doublesEvery, mostDoublings = pageBytes / 4, 10
	return min(h.pageSize<<min(kept/doublesEvery, mostDoublings), fullPage)
}

// nextPageSize is the usual size, unless the wanted messages would then need more channels than
// are free. Where it can, it still starts with a small page, to learn how large the messages are.
func nextPageSize(usual, wanted, freeChannels int) int {
	share := (wanted + freeChannels - 1) / freeChannels
	sampling := usual == firstPage && freeChannels > 1 && wanted/(freeChannels-1) < largestPage
	// The pages before the first full one use up channels too.
	const smallPages = 2
	plentiful := wanted <= (freeChannels-smallPages)*fullPage
	if sampling || plentiful {
		return min(usual, wanted)
	}
	return min(max(usual, share), wanted, largestPage)
}

// awaitChannel waits until the channels of settled pages have closed, if one of them is needed. It
// returns how many are free, counting the one that is about to be used.
func (h *Hold) awaitChannel() (free int) {
	for {
		h.mu.Lock()
		free = h.channels() - len(h.pages) - h.emptied
		h.mu.Unlock()
		if free > 0 {
			return free
		}
		time.Sleep(time.Millisecond) // Each close ends within the connection's timeout.
	}
}

// channel gives a page a prepared channel, and prepares the next one meanwhile if more will be needed.
func (h *Hold) channel(p *page, more bool) error {
	free := h.awaitChannel()
	h.openSpare(0)
	own := h.spare
	h.spare = nil
	if more && free > 1 {
		h.openSpare(fullPage)
	}
	o := <-own
	p.ch, p.prefetch = o.ch, o.prefetch
	return o.err
}

// fetch takes up to size messages on a new page. The observer has seen them all, even after an error.
func (h *Hold) fetch(size int) ([]Delivery, error) {
	if h.isChoosing() {
		return h.fetchByProtocol(size)
	}
	return h.fetchPlain(size)
}

func (h *Hold) fetchPlain(size int) ([]Delivery, error) {
	in, c := h.newIntake(h.taken, size), h.choice
	awaitsSign := c != nil && c.uncompared && !c.Expected.Native
	if err := h.takePlain(in, size); err != nil {
		return nil, err
	}
	if awaitsSign && c.Expected.Native {
		in.markAll()
	}
	return h.enter(in), nil
}

// takePlain fills a page over AMQP 0-9-1.
func (h *Hold) takePlain(in *intake, size int) (err error) {
	p := in.page
	if err := h.channel(p, h.expectsPlain() && h.taken+in.planned < h.total); err != nil {
		return err
	}
	in.closed = p.ch.NotifyClose(make(chan *amqp.Error, 1))
	if h.opts.Get {
		err = h.get(in, size)
	} else if err = h.consume(in, size); errors.Is(err, ErrDenied) && !h.opts.Quorum {
		// Another client's exclusive consumer, unless basic.get is refused too.
		h.opts.Get = true
		return h.takePlain(in, size)
	}
	if err == nil && in.misnumbered {
		err = errSkippedTag
	}
	return in.finish(err)
}

// enter counts filled pages as held, and returns their messages.
func (h *Hold) enter(filled ...*intake) (deliveries []Delivery) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, in := range filled {
		p := in.page
		if p.link != nil {
			go h.watchLink(p)
		} else {
			go h.watchPage(p, in.closed)
		}
		p.held = len(in.deliveries)
		h.dry = in.dry && h.halted == nil
		h.pages = append(h.pages, p)
		h.onFirstPage = cmp.Or(h.onFirstPage, p.held)
		h.taken += p.held
		h.held += p.held
		h.takenBytes += in.bytes
		h.heldBytes += in.bytes
		h.sizePagesBy(in.bytes, p.held)
		deliveries = append(deliveries, in.deliveries...)
	}
	return deliveries
}

// sizePagesBy lets the pages grow as far as a sample of so many bytes in so many messages allows. It needs mu locked.
func (h *Hold) sizePagesBy(bytes int64, messages int) {
	if messages > 0 {
		h.typicalSize = max(bytes/int64(messages), h.sizeOfTheRest(), 1)
		h.pageSize = max(min(fullPage, h.pageSize*pageGrowth, int(pageBytes/h.typicalSize)), 1)
	}
}

// sizeOfTheRest is the mean size of the bodies that have not been taken, if they could overrun the cap, and
// otherwise 0. It needs mu locked.
func (h *Hold) sizeOfTheRest() int64 {
	if h.opts.Bytes <= h.opts.MaxBytes || h.taken >= h.total {
		return 0
	}
	return (h.opts.Bytes - h.takenBytes) / int64(h.total-h.taken)
}

func (h *Hold) newPage() *page {
	return &page{first: h.taken, ended: make(chan struct{})}
}

// watchPage fails the hold if the broker closes a page's channel.
func (h *Hold) watchPage(p *page, closed <-chan *amqp.Error) {
	defer close(p.ended)
	if reason := <-closed; reason != nil {
		_ = h.fail(h.conn.explain(reason))
	}
}

func (h *Hold) close(p *page) error {
	if p.link != nil {
		p.cancelled.Store(true)
		return p.link.detach()
	}
	p.quiet.Do(func() {}) // A channel takes one request at a time.
	return h.conn.call(p.ch.Close)
}
