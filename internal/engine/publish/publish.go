// Package publish sends new messages, under the guards that a replay has. Nothing is removed
// anywhere, so it needs no hold and no run: Prepare makes a plan, and Send carries it out.
package publish

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/internal/cluster/vhost"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/streams"
)

// streamFrame is a broker's default limit on one frame of the stream protocol. Send copes with a lower limit.
const streamFrame = 1 << 20

// Request is a message and where it is to go.
type Request struct {
	// Message keeps its RoutingKey, if it has one, unless the Target has another.
	Message *message.Message
	// Lines, if there are any, each give the Message a body, and are sent in its place.
	Lines []Line
	// Target can name a stream or a super stream as its Queue, and a super stream as its Exchange.
	// Either takes a RoutingKey.
	Target replay.Target
	// ToStream insists that Target.Queue is one of those two, which then needs no management API.
	ToStream bool
	// Client is that of the super stream's usual publishers, if the operator has named it.
	Client streams.Language
	// IsCopy means that the message was made from one on the broker.
	IsCopy bool
	// Allowed are the hazards that the operator accepts.
	Allowed hazard.Set
}

// Check finds the mistakes that need no broker.
func (r Request) Check() error {
	t := r.Target
	if r.TargetName() == "" {
		return problem.Usagef("say where to: %s, %s, %s or %s", remedy.ToQueue, remedy.ToStream, remedy.ToExchange, remedy.ToJMS)
	}
	if t.Queue != "" {
		t.RoutingKey = nil // Only the broker can tell whether it is a stream.
	}
	if err := t.Validate(); err != nil {
		return problem.Usage(err)
	}
	return nil
}

// TargetName is what a production profile asks to have typed.
func (r Request) TargetName() string { return cmp.Or(r.Target.Queue, r.Target.Exchange, r.Target.JMS) }

func (r Request) key() string {
	if r.Target.RoutingKey != nil {
		return *r.Target.RoutingKey
	}
	return r.Message.RoutingKey
}

// Sending is a request that has been routed and checked.
type Sending struct {
	replay.Outline
	Notes []remedy.Sentence `json:"notes"`
	// Stream is the stream or partition that the stream client publishes to, or "" for AMQP 0-9-1.
	Stream string `json:"stream,omitempty"`

	Request Request `json:"-"`
	// Obstacle, if set, is why the message cannot be sent.
	Obstacle error `json:"-"`

	to   *vhost.Client
	step replay.Step
	out  *message.Message
	// steps has one for each of the request's Lines.
	steps []replay.Step
}

// Prepare works out where the message would go. It publishes nothing.
func Prepare(ctx context.Context, to *vhost.Client, r Request) (*Sending, error) {
	if err := r.Check(); err != nil {
		return nil, err
	}
	if _, err := to.Identity(ctx); err != nil {
		return nil, err
	}
	site := replay.Site{Broker: to.Broker, User: to.Settings.User, Patience: to.AMQP.Timeout}
	site.Topology, _ = to.Topology(ctx) // What cannot be learnt is treated as unknown.
	p := &Sending{Request: r, Notes: bodyNotes(r.Message), to: to}
	target, err := p.findStream(ctx, site.Topology)
	if err != nil {
		return nil, err
	}
	// A stream is never full, so the guard against a queue that may be has nothing to say of it.
	allowed := r.Allowed
	if p.Stream != "" {
		allowed = allowed.With(hazard.UnknownTarget)
	}
	mover, err := replay.NewMover(ctx, replay.Orders{Mode: replay.Resend, Site: site, Target: target, Allowed: allowed})
	if err != nil {
		return nil, err
	}
	if r.Lines != nil {
		p.Stream = "" // The pipeline speaks AMQP 0-9-1, and the entries are the same.
		return p, p.composeLines(ctx, mover)
	}
	if p.Stream != "" && len(r.Message.Body) >= streamFrame {
		p.Stream = ""
		p.Notes = append(p.Notes, remedy.Plain("the message is too large for a frame of the stream protocol, and goes over AMQP 0-9-1"))
	}
	draft := r.Message.Clone()
	draft.RoutingKey = r.key()
	step, out, err := mover.Compose(ctx, draft)
	if err != nil {
		return nil, err
	}
	if step.Stay == nil {
		step.Stay = p.refusal()
	}
	var sums replay.Totals
	sums.Add(&step)
	p.Outline, p.step, p.out = sums.Outline(), step, out
	if step.Stay != nil {
		p.Obstacle = step.Stay
	}
	return p, nil
}

// refusal has the checks that a replay makes elsewhere, or has no need of.
func (p *Sending) refusal() *replay.Obstacle {
	m, settings := p.Request.Message, p.to.Settings
	var refusals []*hazard.Refusal
	add := func(applies bool, name hazard.Name, why string) {
		if applies && !p.Request.Allowed.Has(name) {
			refusals = append(refusals, hazard.Refuse(name, "%s", why))
		}
	}
	add(m.Headers.Has(mask.Header) && settings.Production, hazard.MaskedSample,
		"the message is a masked sample, and the target is a production profile: send it to a test broker")
	add(m.Headers.Has(message.HeaderCC) || m.Headers.Has(message.HeaderBCC), hazard.ExtraCopies,
		"a CC or BCC header sends copies to queues that this plan does not show")
	add(m.Properties.UserID != "" && m.Properties.UserID != settings.User, hazard.OtherUser,
		fmt.Sprintf("the broker refuses a user_id other than the login's, %q, unless that is an impersonator", settings.User))
	if len(refusals) == 0 {
		return nil
	}
	return replay.ObstacleOf(refusals[0])
}

// bodyNotes point out what is often a slip. The body is sent as it is, since a broken one may be the very test.
func bodyNotes(m *message.Message) []remedy.Sentence {
	marked := bytes.HasPrefix(m.Body, []byte("\ufeff")) || bytes.HasPrefix(m.Body, []byte("\xff\xfe")) || bytes.HasPrefix(m.Body, []byte("\xfe\xff"))
	switch {
	case len(m.Body) == 0:
		return remedy.Plains("the body is empty")
	case marked:
		return remedy.Plains("the body starts with a byte order mark, which is sent too, and which many parsers refuse: to be rid of it, save the file as plain UTF-8")
	case looksLikeJSON(m.Body) && !json.Valid(m.Body):
		return remedy.Plains("the body looks like JSON, but is not valid")
	case looksLikeJSON(m.Body) && m.Properties.ContentType == "":
		return []remedy.Sentence{remedy.Say("the body is JSON, and there is no content type: if the consumer needs one, %s",
			remedy.Add(remedy.SetProperty).Of("content_type=application/json"))}
	}
	return remedy.Plains()
}

func looksLikeJSON(body []byte) bool {
	start := bytes.TrimSpace(body)
	return bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("["))
}

// ErrInDoubt means that the message was sent and not confirmed, so that it may or may not have arrived.
var ErrInDoubt = errors.New("the message may or may not have arrived: look for it before you send it again")
