package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/publish"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// Publication is the Change that publishes one message, or one for each line of a file.
type Publication struct {
	*publish.Sending
	// Result has a Run once the message has been given to the broker, whatever came of that.
	Result Result `json:"-"`
	// Sent says which lines have not arrived.
	Sent publish.Sent `json:"-"`
	app  *App
}

// Publishing is the request to publish a message, for the profile's guards and the history.
func Publishing(r publish.Request) Request {
	return Request{Action: Publish, Source: Source{Name: r.TargetName()}, Target: r.Target, Allow: r.Allowed}
}

// CopyOf drafts a copy of a message as its consumer should see it again, without the marks of its
// failure. The target is where it failed, or else the stream that it is in, and may be empty.
func (a *App) CopyOf(l *letter.Letter) (publish.Request, error) {
	origin := l.Failure().Origin
	prepared, err := a.Reader.Conventions.Prepare(l.Failure(), l.Content(), convention.Replay{From: l.Queue, At: time.Now(), User: a.Settings.User})
	if err != nil {
		return publish.Request{}, err
	}
	r := publish.Request{Message: prepared.Message, IsCopy: true}
	if origin.Elsewhere == (convention.Place{}) {
		r.Target = replay.Target{Queue: origin.Queue}
	}
	if origin.HasRoute {
		r.Message.RoutingKey = origin.RoutingKey
	}
	if l.InStream && l.Failure().Convention == "" {
		r.Target.Queue = l.Queue
	}
	return r, nil
}

// PlanPublish works out where a message would go. It changes nothing.
func (a *App) PlanPublish(ctx context.Context, r publish.Request) (*Publication, error) {
	destination, err := a.destination(r.Target)
	if err != nil {
		return nil, err
	}
	r.Allowed = a.Allowing(r.Allowed)
	p, err := publish.Prepare(ctx, destination, r)
	if err != nil {
		return nil, fmt.Errorf("publish to %s: %w", r.TargetName(), err)
	}
	return &Publication{Sending: p, app: a}, nil
}

// Proposal says where the message would go.
func (c *Publication) Proposal() Proposal {
	l := c.app.Reader.Read(c.Request.Message).Whole()
	properties, _ := l.Properties.MarshalJSON() // It cannot fail.
	content := []Section{saying("Properties", string(properties))}
	if len(l.Headers) > 0 {
		content = append(content, saying("Headers", text.Cut(l.Headers.String(), 400)))
	}
	p := Proposal{
		Verb: "publish", Aim: fmt.Sprintf("publish %s of %s", c.what(), text.Count(len(c.Request.Message.Body), "byte")), Question: "Publish it?",
		Sections: []Section{{Label: "To", Counted: c.Targets}, {Label: "Rewrites", Counted: c.Rewrites}, warnings(c.Warnings), notes(c.Notes)},
		Details:  append(content, saying("Body", text.Cut(present.BodyLine(l.Decoded(), 400), 400))),
		Hazard:   firstHazard(c.Obstacles), Guards: c.app.guards(Publishing(c.Request)),
	}
	unsent := "the message cannot be sent"
	if c.Request.Lines != nil {
		p.Aim, p.Question, unsent = "publish "+c.what()+", one for each line", "Publish them?", "nothing is sent"
		p.Details[len(p.Details)-1].Label = "First"
	}
	if c.Obstacle != nil {
		p.Obstacle = fmt.Errorf("%s to %s: %w", unsent, c.Request.TargetName(), c.Obstacle)
	}
	return p
}

func (c *Publication) what() string {
	if c.Request.IsCopy {
		return "a copy"
	}
	return text.Count(max(len(c.Request.Lines), 1), "message")
}

// Apply publishes the message, and waits for the confirm. The journal gets the message's id, and nothing of its content.
func (c *Publication) Apply(ctx context.Context, consent Consent) (Outcome, error) {
	req := consent.to(Publishing(c.Request))
	err := cmp.Or(c.app.permit(req), c.Obstacle)
	send, confirmed := c.send, "it"
	if c.Request.Lines != nil {
		send, confirmed = c.sendLines, "each"
	}
	if err == nil {
		_, err = c.app.record(ctx, req, remedy.Command("publish").String(), func(w *journal.Writer, end *journal.End) error { return send(ctx, w, end) })
	}
	if err != nil {
		return Outcome{}, fmt.Errorf("publish to %s: %w", c.Request.TargetName(), err)
	}
	what := fmt.Sprintf("Published %s to %s, and the broker confirmed %s", c.what(), c.Targets[0].Text, confirmed)
	return Outcome{Done: []Step{{What: what, Run: c.Result.Run}}}, nil
}

func (c *Publication) send(ctx context.Context, w *journal.Writer, end *journal.End) error {
	a, m := c.app, c.Request.Message
	ref := journal.Ref{ID: m.ID(), MessageID: a.Reader.Read(m).ShownID()}
	entry, err := w.Intend([]journal.Entry{{Ref: ref, To: c.Targets[0].Text}})
	if err != nil {
		return fmt.Errorf("nothing was published, because %w", err)
	}
	err = c.Send(ctx, a.notify)
	end.Matched = 1
	outcome := journal.Outcome{Dropped: []int{entry}}
	switch {
	case err == nil:
		end.Moved, outcome = 1, journal.Outcome{Confirmed: []int{entry}}
	case errors.Is(err, publish.ErrInDoubt):
		end.InDoubt, outcome.Doubts = 1, []journal.Ref{ref}
	default:
		end.Stayed, outcome.Stayed = 1, []journal.Stay{{Ref: ref, Why: err.Error()}}
	}
	if err := errors.Join(w.Report(outcome), w.Settled(outcome.Confirmed)); err != nil {
		a.advise(remedy.Of(err)) // As in record, this is no reason to send it again.
	}
	c.conclude(w, *end, err)
	return err
}

func (c *Publication) sendLines(ctx context.Context, w *journal.Writer, end *journal.End) (err error) {
	c.Sent, err = c.SendLines(ctx, w, c.app.Reader)
	end.Matched, end.Moved, end.InDoubt, end.Stayed = len(c.Request.Lines), c.Sent.Confirmed, len(c.Sent.InDoubt), len(c.Sent.Unsent)
	c.conclude(w, *end, err)
	return err
}

func (c *Publication) conclude(w *journal.Writer, end journal.End, err error) {
	c.Result = Result{
		Action: Publish, Source: c.Request.TargetName(), Matched: end.Matched, Moved: end.Moved, Stayed: end.Stayed, Finished: err == nil, Error: remedy.Of(err),
		Targets: c.Targets, Reasons: []replay.Line{},
	}
	w.Read(func(s *journal.State) { c.Result.Run, c.Result.InDoubt = s.Run, append([]journal.Ref{}, s.Doubts...) })
}
