package broker

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/message"
)

// Neither protocol carries the other's messages whole, so a hold takes each message over the one by which it was
// published. Only a reader over AMQP 1.0 can tell which that was. So before Next returns any message, the hold:
//
//  1. Samples the queue's head over AMQP 0-9-1. That shows the delivery counts, and any message that the broker would fail to
//     convert for AMQP 1.0. Unless the Arbiter wants a comparison that the queue's size does not make needless, this is the
//     first page, and nothing more is done.
//  2. Gives the sample back, and surveys the same messages over AMQP 1.0. If all are native, it keeps them.
//  3. Gives them back, and takes each run of them over its own protocol.
//
// Once it has met a native message, it repeats steps 2 and 3 for the rest of the queue. Until then, a later page is a
// sample too if it has a message of a new Shape. This file has what the hold knows of the messages, and sample.go and
// survey.go the taking.

// Protocols has a hold choose between AMQP 0-9-1 and AMQP 1.0.
type Protocols struct {
	Dialect amqp10.Dialect
	// Expected is what earlier holds have found in the queue.
	Expected Findings
	// Familiar has the shapes in which they have found no need for AMQP 1.0.
	Familiar []Shape
	// Returned is how many messages a quorum queue is thought to have had returned to it.
	Returned int
	// Sized is how many messages the Bytes of the hold's options cover.
	Sized int
	// IsSized reports whether a message can be taken for one of those. It is nil unless Bytes has just the body of each that was
	// published over AMQP 0-9-1. Of one that was published over AMQP 1.0, the broker counts the properties too.
	IsSized func(*message.Message) bool
	// Contested means that messages may leave the queue in other ways, so that its depth need not add up.
	Contested bool
	// MayCompare means that the first sample is likely to be compared, so that connecting over AMQP 1.0 need not wait for it.
	MayCompare bool
	// Arbiter is nil for a queue that a link would harm. Its messages are then only checked for traces of AMQP 1.0.
	Arbiter Arbiter
	// SpeaksNative reports whether any of these queues has a consumer over AMQP 1.0. It is asked of the origins of
	// messages that cannot be compared.
	SpeaksNative func(queues ...string) bool
}

// Findings are the kinds of message that a hold has met.
type Findings struct {
	// Native means that some need AMQP 1.0, and Plain that some need AMQP 0-9-1.
	Native bool `json:"native,omitempty"`
	Plain  bool `json:"plain,omitempty"`
	// BreaksReaders means that the broker closes a connection of AMQP 0-9-1 at one of them, and BreaksLinks one of AMQP 1.0.
	BreaksReaders bool `json:"breaks_readers,omitempty"`
	BreaksLinks   bool `json:"breaks_links,omitempty"`
}

// With adds another hold's findings.
func (f Findings) With(other Findings) Findings {
	return Findings{f.Native || other.Native, f.Plain || other.Plain, f.BreaksReaders || other.BreaksReaders, f.BreaksLinks || other.BreaksLinks}
}

// Arbiter decides what a choice of protocol may cost. The hold's taking goroutine calls it.
type Arbiter interface {
	// HasNativeConsumer is shown some of the queues in which the sample's messages have died.
	HasNativeConsumer(origins []string) bool
	// WantsComparison is asked of each sample.
	WantsComparison(Doubts) bool
	// IsFresh reports whether a quorum queue has never delivered this message before, nor any behind it.
	IsFresh(*message.Message) bool
	// Spares reports whether the messages from a position on can be given back so many times, and whether by a nack.
	Spares(from, times int) (spares, byNack bool)
	// GivenBack follows each early return. After an error nothing more is taken.
	GivenBack(EarlyReturn) error
	// Compared says that the doubted messages need no more than AMQP 0-9-1, or why that could not be found out.
	Compared(d Doubts, obstacle error)
}

// EarlyReturn is the return of messages that Next has never seen.
type EarlyReturn struct {
	// From is the position from which the hold has none of them any more. Up to To, it is going to take them again.
	From, To int
	// Count is how many went back, and Turned by how many places the first of them belongs behind From.
	Count, Turned int
	// Repeats is how many of the returns just before this one may have been of the same message.
	Repeats int
	// Forced means that the broker took them back, at one that it could not convert. The Observer has then not seen them all.
	Forced bool
	// Missing is by how many the queue's depth has fallen short.
	Missing int
}

// sight is what one taking has shown of a message.
type sight struct {
	// body is a hash of what both protocols give alike.
	body        uint64
	size        int
	redelivered bool
	origin      amqp10.Origin
	// unconvertible means that the broker fails, or may fail, to give it over AMQP 1.0.
	unconvertible bool
	// isSurelyPlain means that it has something that no message of AMQP 1.0 has.
	isSurelyPlain bool
	// isMisplaced means that it may have come over the wrong protocol.
	isMisplaced bool
	// id is set for one that is Ambiguous, and for one in a sample that is in doubt. form is the former's native form.
	id   message.ID
	form []byte
	// shape is set for one in a sample that is in doubt.
	shape Shape
}

// choice is a hold's knowledge of which message needs which protocol. Only the taking goroutine and its fetch change it.
type choice struct {
	Protocols
	stage stage
	// keeper has the pages over AMQP 1.0. scout surveys a queue in which a message may end its connection.
	keeper, scout *nativeConnection
	// dialed is to give the scout, if that is being connected ahead of need. It gives nil after a failure.
	dialed <-chan *nativeConnection
	// retired are the connections that scout has left with pages on them.
	retired []*nativeConnection

	// sights are of the messages from position base on, which have been given back.
	sights []sight
	base   int
	// plain has the bodies of those that need no more than AMQP 0-9-1, in case the queue has changed since. It is nil
	// unless the hold is following the sights.
	plain map[uint64]bool
	// givenBack is the position up to which messages have been given back.
	givenBack int
	// turned and repeats are as in EarlyReturn, and 0 except in turn. isLeftTurned means that a turn could not be finished.
	turned, repeats int
	isLeftTurned    bool
	// readyAgain is the least that the queue's depth was seen to be after the latest of those returns.
	readyAgain int
	// window is how many messages the next survey is to take. It is small after one has failed.
	window int
	// doubts are those of the latest sample, and familiar has the shapes that raise none.
	doubts   Doubts
	familiar map[Shape]bool
	// head is how many messages at the queue's head have been sampled, and headBytes their size.
	head, headBytes int
	// comparedTo is the position that the latest comparison has reached.
	comparedTo int
	// origins are the first few queues in which those have died.
	origins           []string
	hasAskedOfOrigins bool
	// uncompared means that the hold cannot compare the messages, so that one sign of AMQP 1.0 casts doubt on them all.
	uncompared bool
	// retries counts the surveys in a row that the queue has not kept to.
	retries int
	// fresh means that the latest page has met a fresh message.
	fresh bool
	// drains means that the hold had been told to keep its consumers when it began.
	drains bool

	foundNative, foundPlain, breaksReaders, breaksLinks atomic.Bool
}

type stage uint8

const (
	// sampling has the next page be a sample.
	sampling stage = iota
	// watching takes over AMQP 0-9-1, and has a page compared if it raises doubts.
	watching
	// surveying has each message seen over AMQP 1.0 before it is taken for good.
	surveying
	// onlyPlain takes all the rest over AMQP 0-9-1.
	onlyPlain
)

// isChoosing reports whether a further message may have to be taken over AMQP 1.0.
func (h *Hold) isChoosing() bool { return h.choice != nil && h.choice.stage != onlyPlain }

// expectsPlain reports whether the next messages are likely to stay with AMQP 0-9-1, so that they may be asked for ahead of time.
func (h *Hold) expectsPlain() bool {
	return !h.isChoosing() || h.choice.stage == watching && h.choice.hasSeenHead()
}

func (c *choice) isSampling() bool { return c.stage == sampling || c.stage == watching }

func (c *choice) hasSeenHead() bool { return c.head >= SampleSize || c.headBytes >= pageBytes }

// Findings covers the messages taken so far. Only the taking goroutine may call it, after AwaitPage.
func (h *Hold) Findings() Findings {
	if c := h.choice; c != nil {
		return Findings{Native: c.foundNative.Load(), Plain: c.foundPlain.Load(), BreaksReaders: c.breaksReaders.Load(), BreaksLinks: c.breaksLinks.Load()}
	}
	return Findings{}
}

// Retake takes the messages that the hold has given back and not yet taken again, up to the cap. A quorum queue would put
// them ahead of those that are released. Only the taking goroutine may call it.
func (h *Hold) Retake() {
	for h.AwaitPage(); h.choice != nil && h.taken < h.choice.givenBack && h.fetchAhead() == nil; {
		h.AwaitPage()
	}
}

// RetakePastCap takes what Retake has had to leave, and reports whether a release can then keep the order. Only a release may follow.
//
// Each run of one protocol needs a page, so the pages can run out in the middle of a survey. Say that a b c d were given back, and
// only a and b taken again. Releasing those leaves a quorum queue with c d a b. A link needs no channel, and the protocol does not
// matter to messages that only go back. So one link takes c and d, unless the broker might close its connection at one of them.
func (h *Hold) RetakePastCap() (inOrder bool) {
	h.AwaitPage()
	c := h.choice
	if c != nil && c.isLeftTurned {
		return false
	}
	if c == nil || h.taken >= min(c.givenBack, h.total) || h.dry || h.tail != nil || h.Held() == 0 || h.Err() != nil {
		return true
	}
	conn, from, to := cmp.Or(c.keeper, c.scout), h.taken-c.base, c.givenBack-c.base
	isSurveyed := from >= 0 && to <= len(c.sights)
	if conn == nil || !isSurveyed || slices.ContainsFunc(c.sights[from:to], func(s sight) bool { return s.unconvertible }) {
		return false
	}
	in := h.newIntake(h.taken, to-from)
	if err := h.takeOverLink(in, conn, to-from); err != nil {
		_ = h.fail(err) // The release tells of it.
		return false
	}
	h.enter(in)
	return in.dry || h.taken >= c.givenBack
}

var bodySeed = maphash.MakeSeed()

func sightOf(m *message.Message) sight {
	s := sight{size: len(m.Body), redelivered: m.Redelivered}
	if !amqp10.HasEncodedBody(m) { // The broker encodes such a body anew for the other protocol.
		s.body = maphash.Bytes(bodySeed, m.Body)
	}
	return s
}

// earlier returns the sight of the message at a position, if it is of this one. It also undoes the mark
// that the hold's own return has left: whether anyone has had the message before is evidence to a resume.
func (c *choice) earlier(m *message.Message, now *sight, position int) *sight {
	i := position - c.base
	if i < 0 || i >= len(c.sights) || c.sights[i].body != now.body {
		return nil
	}
	m.Redelivered, now.redelivered = c.sights[i].redelivered, c.sights[i].redelivered
	return &c.sights[i]
}

// seeNative notes a message that has come over AMQP 1.0.
func (c *choice) seeNative(d amqp10.Delivery, position int) sight {
	c.fresh = c.fresh || c.Arbiter.IsFresh(d.Message)
	s := sightOf(d.Message)
	if earlier := c.earlier(d.Message, &s, position); earlier != nil && earlier.isSurelyPlain {
		d.Origin = amqp10.Plain
	}
	s.origin, d.Converted = d.Origin, d.Origin != amqp10.Native
	s.isMisplaced = d.Converted
	if d.Origin == amqp10.Ambiguous {
		s.id, s.form = d.ID(), d.Native
	}
	if d.Origin == amqp10.Native {
		c.foundNative.Store(true)
	} else {
		c.foundPlain.Store(true)
	}
	if d.BreaksReaders {
		c.breaksReaders.Store(true)
	}
	return s
}

// seePlain notes a message that has come over AMQP 0-9-1, and marks it if that may have been the wrong protocol.
func (c *choice) seePlain(m *message.Message, position int) sight {
	if c == nil {
		return sight{}
	}
	if c.stage == onlyPlain && position >= c.base+len(c.sights) {
		c.markIfTraced(m)
		return sight{}
	}
	s := sightOf(m)
	earlier := c.earlier(m, &s, position)
	s.unconvertible = amqp10.MayFailToConvert(m) || IsStandIn(m)
	// A queue gives no delivery mode for a transient message of AMQP 1.0.
	s.isSurelyPlain = s.unconvertible || m.Properties.DeliveryMode == 1
	switch {
	case s.isSurelyPlain:
		c.foundPlain.Store(true)
	case c.isSampling():
		s.id, s.shape = c.doubt(m, position)
	case earlier != nil && earlier.origin == amqp10.Ambiguous && earlier.id == m.ID():
		m.Native = earlier.form // It has a string here where it has a binary there, so it was converted for this reader.
		c.foundNative.Store(true)
	case c.stage == surveying && (earlier == nil || earlier.origin == amqp10.Native):
		m.Converted = !c.plain[s.body]
		s.isMisplaced = m.Converted
	}
	if c.isSampling() {
		c.fresh = c.fresh || c.Arbiter.IsFresh(m)
		if position >= c.head && !c.hasSeenHead() {
			c.head, c.headBytes = position+1, c.headBytes+s.size
		}
	}
	return s
}

// noteOrigin returns the queue in which a message has died, if that is among the first few and has not been met before.
func (c *choice) noteOrigin(m *message.Message) (origin string, isNew bool) {
	const mostOrigins = 4
	if len(c.origins) >= mostOrigins {
		return "", false
	}
	origin = diedIn(m)
	if isNew = origin != "" && !slices.Contains(c.origins, origin); isNew {
		c.origins = append(c.origins, origin)
	}
	return origin, isNew
}

func mayBeNative(m *message.Message) bool {
	return m.Properties.DeliveryMode != 1 && !amqp10.MayFailToConvert(m)
}

// markAll is for a page that was taken over AMQP 0-9-1 before a sign of AMQP 1.0 came to light.
func (in *intake) markAll() {
	for i := range in.deliveries {
		d := &in.deliveries[i]
		fetch := d.fetch
		if fetch == nil {
			d.Converted = mayBeNative(d.Message)
			continue
		}
		d.fetch = func() (*message.Message, error) {
			m, err := fetch()
			if err == nil {
				m.Converted = mayBeNative(m)
			}
			return m, err
		}
	}
}

// markIfTraced is for a message that has not been seen over AMQP 1.0. The next hold surveys a queue that has one with a trace.
func (c *choice) markIfTraced(m *message.Message) {
	if c.uncompared && !c.Expected.Native && mayBeNative(m) {
		origin, isNew := c.noteOrigin(m)
		c.Expected.Native = amqp10.LooksNative(m) || isNew && c.SpeaksNative(origin)
	}
	if (c.Expected.Native || amqp10.LooksNative(m)) && mayBeNative(m) {
		m.Converted = true
		if c.Arbiter != nil && !c.uncompared {
			c.notePlainAndNative()
		}
	}
}

// notePlainAndNative has the next hold survey the whole queue, with care.
func (c *choice) notePlainAndNative() {
	c.foundNative.Store(true)
	c.foundPlain.Store(true)
}

// close ends the connections over AMQP 1.0, which gives back whatever is still on them.
func (c *choice) close(client *Client) {
	if c == nil {
		return
	}
	for _, conn := range append(c.retired, c.keeper, c.scout) {
		if conn != nil {
			conn.close()
		}
	}
	if dialed := c.dialed; dialed != nil {
		client.hangUp(func() {
			if unused := <-dialed; unused != nil {
				unused.close()
			}
		})
	}
	c.keeper, c.scout, c.dialed, c.retired = nil, nil, nil, nil
}
