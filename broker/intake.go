package broker

import (
	"math"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/message"
)

// Observer sees a hold's messages before anyone can read them, and sets how many are on their way at once.
// It is for a queue that can drop a returned message: whatever has been sent to this process, and has not
// been saved, is lost if the process dies. If a method returns an error, nothing more is taken, and Next ends
// with that error.
type Observer interface {
	// Step is the most messages that may be asked for before Taken has seen them. It is at least 1.
	Step() int
	// Asking comes before so many messages are asked for, and with 0 once none is on its way.
	Asking(count int) error
	// Taken is shown every message in order, even those that arrived just before a failure.
	Taken([]Delivery) error
}

type noObserver struct{}

func (noObserver) Step() int              { return math.MaxInt }
func (noObserver) Asking(int) error       { return nil }
func (noObserver) Taken([]Delivery) error { return nil }

// Stow puts a message out of memory, and returns the function that reads it back.
type Stow func(Delivery) (fetch func() (*message.Message, error))

// So many bytes may wait in memory for Next. Each is more than messages of one size ever come to.
const (
	roomForPages = 2*pageBytes + pageBytes/2
	roomForTail  = 4 * pageBytes
)

// intake is a page that is being filled.
type intake struct {
	hold       *Hold
	page       *page
	deliveries []Delivery
	bytes      int64
	// shown counts the deliveries that the observer has seen, and shownBytes their bodies.
	shown      int
	shownBytes int64
	// misnumbered means that a delivery's tag was not the next in turn.
	misnumbered bool
	// closed tells why the page's channel has closed.
	closed chan *amqp.Error
	// planned is how many messages the page is expected to have.
	planned int
	// pace is the most messages to ask for next, and 0 once the page has enough. asked is how many have been, in all.
	pace  func() int
	asked int
	// dry means that the queue had no more.
	dry bool
	// sights has one for each delivery, while the hold is choosing protocols.
	sights []sight
}

// newIntake starts a page at a position.
func (h *Hold) newIntake(first, size int) *intake {
	p := h.newPage()
	p.first = first
	return &intake{hold: h, page: p, planned: size, deliveries: make([]Delivery, 0, size), pace: func() int { return math.MaxInt }}
}

func (in *intake) add(d *amqp.Delivery) {
	p := in.page
	in.misnumbered = in.misnumbered || d.DeliveryTag != uint64(len(p.sizes))+1
	m := fromDelivery(d, in.hold.queue)
	in.put(m, in.hold.choice.seePlain(m, p.first+len(p.sizes)))
}

func (in *intake) put(m *message.Message, s sight) {
	p := in.page
	in.deliveries = append(in.deliveries, Delivery{Message: m, Tag: Tag{p, len(p.sizes)}})
	if in.hold.isChoosing() {
		in.sights = append(in.sights, s)
	}
	p.sizes = append(p.sizes, int32(len(m.Body)))
	in.bytes += int64(len(m.Body))
	if in.bytes-in.shownBytes >= pageBytes {
		in.show()
	}
}

// finish shows the observer the rest, and tells it that no more is on its way unless the taking has failed.
func (in *intake) finish(failure error) error {
	in.show()
	if failure == nil {
		in.hold.halt(in.hold.observer.Asking(0))
	}
	return failure
}

// show passes on what has arrived since the last time.
func (in *intake) show() {
	if in.shown == len(in.deliveries) {
		return
	}
	from := in.hold.conn.socket
	if l := in.page.link; l != nil {
		from = l.conn.socket
	}
	in.hold.halt(in.hold.observe(from, in.deliveries[in.shown:], in.bytes-in.shownBytes, roomForPages))
	in.shown, in.shownBytes = len(in.deliveries), in.bytes
}

// observe shows the observer new deliveries, whose bodies have so many bytes, and stows those that do not
// fit into the room in memory.
//
// A prefetch counts messages, so a page that was sized for small ones can turn out to be a thousand of 10 MB,
// and the broker sends them all. The library would read them as fast as they come and keep them in memory.
// So the socket stands still while they are written to disk.
func (h *Hold) observe(from *socket, deliveries []Delivery, bytes, room int64) error {
	if waiting := h.inMemory.Load(); h.opts.Stow == nil || waiting == 0 || waiting+bytes <= min(room, h.opts.MaxBytes) {
		h.inMemory.Add(bytes)
		return h.observer.Taken(deliveries)
	}
	defer from.pause()()
	err := h.observer.Taken(deliveries)
	for i := range deliveries {
		d := &deliveries[i]
		d.fetch = h.opts.Stow(*d)
		d.Message = nil
	}
	return err
}

// unstow gives a delivery its message back, if that was stowed.
func (h *Hold) unstow(d *Delivery) error {
	if d.fetch == nil {
		return nil
	}
	m, err := d.fetch()
	if err != nil {
		return err
	}
	d.Message, d.fetch = m, nil
	h.inMemory.Add(int64(len(m.Body)))
	return nil
}

// halt keeps the first reason to take no more.
func (h *Hold) halt(reason error) {
	if h.halted == nil {
		h.halted = reason
	}
}

// isHalted reports whether the observer wants no further page. Next gives the reason once it has returned all before it.
func (h *Hold) isHalted() bool { return h.halted != nil }
