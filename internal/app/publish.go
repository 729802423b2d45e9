package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/publish"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// Publishing is the request to publish a message, for the profile's guards and the history.
func Publishing(r publish.Request) Request {
	return Request{Action: plan.Publish, Source: Source{Name: r.TargetName()}, Target: r.Target, Allow: r.Allowed}
}

// CopyOf drafts a copy of a message as its consumer should see it again, without the marks of its
// failure. The target is where it failed, or else the stream that it is in, and may be empty.
func (a *App) CopyOf(l *letter.Letter) (publish.Request, error) {
	origin := l.Failure().Origin
	prepared, err := a.Reader.Conventions.Prepare(l.Failure(), l.Content(), convention.Replay{From: l.Queue, At: time.Now(), User: a.Settings.User})
	if err != nil {
		return publish.Request{}, err
	}
	r := publish.Request{Message: prepared.Message}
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
func (a *App) PlanPublish(ctx context.Context, r publish.Request) (*publish.Plan, error) {
	destination, err := a.destination(r.Target)
	if err != nil {
		return nil, err
	}
	r.Allowed = a.Allowing(r.Allowed)
	return publish.Prepare(ctx, destination, r)
}

// Publish carries out a plan. The result has the id of its line in the history, unless a guard refused
// it. confirm is as in Request. The journal gets the message's id, and nothing of its content.
func (a *App) Publish(ctx context.Context, p *publish.Plan, confirm string) (Result, error) {
	req := Publishing(p.Request)
	req.Confirm = confirm
	if err := cmp.Or(a.permit(req), p.Obstacle); err != nil {
		return Result{}, err
	}
	record, err := a.beginRecord(ctx, req, remedy.Command("publish").String())
	if err != nil {
		return Result{}, fmt.Errorf("nothing was published, because %w", err)
	}
	id := runID(record)
	ref := journal.Ref{ID: p.Request.Message.ID(), MessageID: a.Reader.Read(p.Request.Message).ShownID()}
	entry, err := record.Intend([]journal.Entry{{Ref: ref, To: p.Targets[0].Text}})
	if err != nil {
		record.Unlock()
		return Result{}, fmt.Errorf("nothing was published, because %w", err)
	}

	sendErr := p.Send(ctx, a.notify)
	end := endOf(sendErr)
	end.Matched = 1
	outcome := journal.Outcome{Dropped: []int{entry}}
	switch {
	case sendErr == nil:
		end.Moved, outcome = 1, journal.Outcome{Confirmed: []int{entry}}
	case errors.Is(sendErr, publish.ErrInDoubt):
		end.InDoubt, outcome.Doubts = 1, []journal.Ref{ref}
	default:
		end.Stayed, outcome.Stayed = 1, []journal.Stay{{Ref: ref, Why: sendErr.Error()}}
	}
	// The message has gone or it has not, whatever becomes of the journal. An error here would have a
	// script send it again.
	if err := errors.Join(record.Report(outcome), record.Settled(outcome.Confirmed), record.Close(end)); err != nil {
		a.notify(err.Error())
	}
	result := Result{Run: id, Action: req.Action, Source: req.Source.Name, Matched: 1, Moved: end.Moved, Stayed: end.Stayed}
	result.InDoubt = append([]journal.Ref{}, outcome.Doubts...)
	result.Targets = p.Targets
	result.Reasons = []replay.Line{}
	result.Finished, result.Error = sendErr == nil, end.Why()
	return result, sendErr
}
