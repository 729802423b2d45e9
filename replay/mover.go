package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/format/schema"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

// Mode is what is done with a selected message.
type Mode uint8

const (
	// Resend rewrites it for its consumer and routes it to the Target.
	Resend Mode = iota
	// PutBack puts it, as it is, into the Target's queue.
	PutBack
	// Discard keeps it in the journal only.
	Discard
)

// Orders are all that decides what happens to a selected message.
type Orders struct {
	Mode   Mode
	Site   Site
	Target Target
	// From names the source for a message that does not say its queue, and Run is the run's id.
	From, Run   string
	Conventions *convention.Set
	KeepDeaths  bool
	// Allowed are the hazards that the operator accepts.
	Allowed hazard.Set
	// Parks means that a PutBack sets messages aside for a long time, and Restores that it returns them to
	// the queue that they were in.
	Parks, Restores bool
	// Caught means that the messages come from a catch, which reads only over AMQP 0-9-1.
	Caught bool
	// Canary means that the run stops if messages fail again.
	Canary bool
	// InOrder means that the operator cares in which order the messages are handled.
	InOrder bool
	// SentBefore, if set, names an earlier run after which the message would arrive twice, or returns "".
	SentBefore func(Sending) (run string, err error)
	// Editor may be nil. A message that has one of the Patches gets that instead.
	Editor  *edit.Editor
	Patches map[message.ID]edit.Patch
	// EditorAfter, if set, returns an Editor without the edits that a run has made, or nil if it has made none of them.
	EditorAfter func(run string) *edit.Editor
	// Schema, if set, is what each body must keep to after its edits.
	Schema *schema.Schema
}

// Mover turns messages into steps. A preview and a run ask the same Mover the same question, which
// is why what was previewed is what runs. It is not safe for concurrent use.
type Mover struct {
	Orders
	router *router
	homes  map[string]*route
	// editing has the edits that were started ahead, and that Move has yet to ask for.
	editing map[*letter.Letter]*startedEdit
	// sourceTTL is how long messages that are to be parked would last where they are, or 0 for ever.
	sourceTTL time.Duration
}

// NewMover checks a target that was named outright, so that a mistake in it costs no look. Its
// verdict on that is an *Obstacle.
func NewMover(ctx context.Context, o Orders) (*Mover, error) {
	if o.Conventions == nil {
		o.Conventions = &convention.Set{}
	}
	r, err := newRouter(o.Site, o.Target)
	if err != nil {
		return nil, err
	}
	r.allowed, r.isWork, r.canary = o.Allowed, o.Mode == Resend, o.Canary
	if o.Restores {
		r.allowed = r.allowed.With(hazard.Expiry) // The messages were under that queue's TTL before.
	}
	m := &Mover{Orders: o, router: r, homes: map[string]*route{}, editing: map[*letter.Letter]*startedEdit{}}
	rt := &route{}
	switch t := r.target; {
	case t.Queue != "" && o.Mode == Resend:
		if rt, err = r.toQueue(ctx, t.Queue, convention.Origin{}); errors.Is(err, management.ErrUnreachable) {
			r.Topology = nil
			rt, err = r.toQueue(ctx, t.Queue, convention.Origin{})
		}
	case t.Queue != "" && t.Queue != o.Site.WillDeclare:
		rt, err = m.home(ctx, t.Queue)
	case t.Exchange != "":
		rt.problem, err = r.checkExchange(ctx, t.Exchange)
	}
	if err == nil && rt.problem != nil {
		err = rt.problem
	}
	return m, err
}

// ReadsFrom describes a source that is a queue, and the type that the Site's WillDeclare then gets. Call it before
// the first Move.
func (m *Mover) ReadsFrom(source topology.Queue, declaredType string) {
	m.router.declaredType = declaredType
	if m.Parks && !source.DeadLetters {
		m.sourceTTL = source.TTL
	}
}

// ReadBack learns what the queue that the run has just declared is really like, since the broker chooses
// freely between policies of one priority. Call it before the first message for that queue is sent.
func (m *Mover) ReadBack(ctx context.Context) error {
	view, q := m.router.Topology, m.router.known[m.Site.WillDeclare]
	if view != nil {
		view.Forget(q.Name)
		declared, err := view.Queue(ctx, q.Name)
		if err != nil {
			return fmt.Errorf("the new queue %q cannot be read back: %w", q.Name, err)
		}
		q.meter.queue = declared
	}
	m.Site.WillDeclare = ""
	return nil
}

// Move decides on a selected message. An error is the broker's, and ends the run.
func (m *Mover) Move(ctx context.Context, l *letter.Letter) (step Step, err error) {
	switch m.Mode {
	case Resend:
		step, err = m.resend(ctx, l)
	case PutBack:
		step, err = m.putBack(ctx, l, m.Target.Queue)
	case Discard:
		step.discard = true
	}
	if err == nil {
		err = m.checkConverted(l, &step)
	}
	return conclude(l, step, err)
}

// MoveAgain is Move for a replayed message that has come back. It gets the patch, and none of the Orders' edits. If it
// no longer says where it came from, it goes to the queue sentTo.
func (m *Mover) MoveAgain(ctx context.Context, l *letter.Letter, patch edit.Patch, sentTo string) (Step, error) {
	step, err := m.resendWith(ctx, l, patch, sentTo)
	if err == nil {
		err = m.checkConverted(l, &step)
	}
	return conclude(l, step, err)
}

// conclude turns an obstacle into the reason why the message stays.
func conclude(l *letter.Letter, step Step, err error) (Step, error) {
	if errors.As(err, &step.Stay) {
		err = nil
	}
	step.hideValuesOf(l)
	return step, err
}

// SetAside sends a message that was not selected to the tail of its own queue.
func (m *Mover) SetAside(ctx context.Context, l *letter.Letter) (Step, error) {
	step, err := m.putBack(ctx, l, m.Site.Source)
	step.Aside = true
	if err == nil {
		err = m.checkConverted(l, &step)
	}
	return step, err
}

func (m *Mover) putBack(ctx context.Context, l *letter.Letter, queue string) (step Step, err error) {
	if step.route, err = m.home(ctx, queue); err != nil {
		return step, err
	}
	step.requeued = queue == m.Site.Source
	if err := m.checkRepeat(l, &step); err != nil {
		return step, err
	}
	kept := *m.decidePersistence(&step, m.decideExpiration(&step, l.Message))
	kept.Undone = m.Restores || kept.Undone && queue == m.Site.Source
	step.out = kept.Stow(queue, m.Run, m.Site.User)
	if err := m.chooseProtocol(ctx, l, &step); err != nil {
		return step, err
	}
	if l.Headers.Has(message.HeaderCC) {
		step.rewrites = append(step.rewrites, "CC moves to acemq-kept-cc, so that no other queue gets a copy")
	}
	if step.out.Properties.UserID != l.Properties.UserID {
		step.rewrites = append(step.rewrites, "another login's user_id moves to acemq-kept-user-id")
	}
	return step, m.check(ctx, &step)
}

// decideExpiration decides whether a message that is put into a queue can expire there, and returns
// it marked accordingly. Publishing starts an expiration afresh, so neither choice leaves things as
// they were, and the step says which was made.
func (m *Mover) decideExpiration(step *Step, original *message.Message) *message.Message {
	q := step.route.queues[0]
	if step.requeued && q.TTL > 0 {
		step.warn("the TTL of %q starts again for each message that goes to its tail", q.Name)
	}
	if original.Properties.Expiration == "" || q.Type == topology.Stream {
		return original
	}
	if step.requeued {
		if !original.ExpirationSuspended {
			step.warn("a message's own expiration starts again when it goes to the tail of its queue")
		}
		return original
	}
	// A consumer expects not to see what is stale, and a retry queue hands a message on by expiring it.
	role, _ := convention.Classify(q.Name)
	marked := *original
	marked.ExpirationSuspended = role.HoldsFailures() || role == convention.Work && !q.consumed
	if marked.ExpirationSuspended {
		step.rewrites = append(step.rewrites, "the expiration moves to acemq-kept-expiration, so that the message does not expire there")
	} else {
		step.warn("an expiration is set and starts again, so the message can expire in %q", q.Name)
	}
	return &marked
}

// decidePersistence has a transient message parked as a persistent one, so that it outlasts a restart of the
// broker. It stays so within its queue, and is transient again wherever it goes from there. A stream keeps every message.
func (m *Mover) decidePersistence(step *Step, original *message.Message) *message.Message {
	if step.requeued {
		return original
	}
	persists := m.Parks && original.Properties.DeliveryMode != message.Persistent && step.route.queues[0].Type != topology.Stream
	if persists {
		step.rewrites = append(step.rewrites, "a transient message is parked as persistent, and gets its delivery mode back when it leaves")
	}
	if persists == original.MadePersistent {
		return original
	}
	marked := *original
	marked.MadePersistent = persists
	return &marked
}

func (m *Mover) home(ctx context.Context, queue string) (rt *route, err error) {
	rt = m.homes[queue]
	if rt == nil {
		if rt, err = m.router.direct(ctx, queue); errors.Is(err, management.ErrUnreachable) {
			m.router.Topology = nil
			rt, err = m.router.direct(ctx, queue)
		}
		if err == nil {
			m.homes[queue] = rt
		}
	}
	return rt, err
}

func (m *Mover) resend(ctx context.Context, l *letter.Letter) (Step, error) {
	patch, err := m.patch(ctx, l)
	if ctx.Err() != nil {
		return Step{}, ctx.Err()
	} else if err != nil {
		return Step{}, &Obstacle{Why: remedy.Say("the edit failed: %v", err), Quotes: true}
	}
	if why := WhyInvalid(m.Schema, l, patch); why != nil {
		return Step{}, why
	}
	step, err := m.resendWith(ctx, l, patch, "")
	if _, run := m.editorOf(l); run != "" {
		step.warn("they have come back from run %s, and do not get the edits again that it has made", run)
	}
	return step, err
}

func (m *Mover) resendWith(ctx context.Context, l *letter.Letter, patch edit.Patch, sentTo string) (step Step, err error) {
	failure, content := l.Failure(), l.Content()
	step.Patch = patch
	if l.InStream {
		step.entry = l.Message
	}
	edited := !patch.IsZero()
	if edited {
		content = step.Patch.Apply(content)
	}
	prepared, err := m.Conventions.Prepare(failure, content, convention.Replay{
		Run: journal.WholeOf(m.Run), From: cmp.Or(l.Queue, filepath.Base(m.From)), To: m.Target.QueueFor(failure.Origin.Queue), At: time.Now(), KeepDeaths: m.KeepDeaths, User: m.Site.User,
	})
	if err != nil {
		return step, obstacle("%v", err)
	}
	step.out, step.rewrites, step.warnings = prepared.Message, prepared.Rewrites, remedy.Plains(prepared.Warnings...)
	step.hazards = prepared.Hazards
	if edited {
		// What the operator asked for wins over the convention's rewrites.
		step.out = step.Patch.Reapply(l.Content(), step.out)
	}
	if step.out.Properties.Expiration != "" {
		step.warnings = append(step.warnings, copyCanExpire)
	}
	m.adaptToJMS(&step)
	if err := m.chooseProtocol(ctx, l, &step); err != nil {
		return step, err
	}

	if step.route, err = m.route(ctx, l, step.out); err != nil {
		return step, err
	}
	if step.route.problem != nil && sentTo != "" && failure.Origin.Queue == "" {
		if again, err := m.router.toQueue(ctx, sentTo, convention.Origin{}); err == nil && again.problem == nil {
			step.route = again
		}
	}
	step.address()
	if m.InOrder {
		step.warnOfDisorder()
	}
	if m.Canary || edited {
		step.Trace = Trace(step.out)
	}
	if err := m.checkRepeat(l, &step); err != nil {
		return step, err
	}
	return step, m.check(ctx, &step)
}

// copyCanExpire is worded once, as it may hold for every message of a run.
var copyCanExpire = remedy.Say("an expiration is set and starts again, so the copy can expire; clear it with %s", remedy.SetProperty.Of("expiration="))

var pastExpiry = remedy.Say("their absolute_expiry_time has passed, so a consumer may drop them; clear it with %s", remedy.SetProperty.Of("absolute_expiry_time="))

// adaptToJMS goes by the destination string, as nothing on the broker tells a JMS consumer from another.
func (m *Mover) adaptToJMS(step *Step) {
	to, serialised := m.router.jms, payload.IsJMS(step.out)
	if serialised && len(step.Patch.SetHeaders)+len(step.Patch.RemoveHeaders) > 0 {
		step.risks(hazard.WrongFormat, "a JMS consumer reads properties from the body, and will not see the header edits")
	}
	switch {
	case to == nil:
	case !to.AMQP && !serialised:
		step.risks(hazard.WrongFormat, `a plain body would reach a JMS consumer, which fails on it with "invalid stream header"; add ?amqp=true if it reads plain AMQP`)
	case to.AMQP && serialised:
		step.risks(hazard.WrongFormat, "a body in the JMS client's serialised form would reach a consumer that expects a plain one; leave out amqp=true")
	case !to.AMQP || !utf8.Valid(step.out.Body) || step.out.Headers.Text("JMSType") == "TextMessage":
	case step.out.Headers.Has("JMSType"):
		step.warn("JMSType is not TextMessage, so the JMS consumer gets a BytesMessage; change that with %s", remedy.SetHeader.Of("JMSType=TextMessage"))
	default:
		step.out.Headers["JMSType"] = message.String("TextMessage")
		step.rewrites = append(slices.Clip(step.rewrites), "set JMSType to TextMessage")
	}
}
