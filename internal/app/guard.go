package app

import (
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// Writable refuses a request if either end is read-only. The broker layer would too, but only after
// the look.
func (a *App) Writable(req Request) error {
	destination, err := a.destination(req.Target)
	if err == nil && (a.Settings.ReadOnly || destination.Settings.ReadOnly) {
		return fmt.Errorf("%s %s: %w", req.Action, req.Source, broker.ErrReadOnly)
	}
	return err
}

// Challenge returns what must be typed into a request's Confirm, or "" if no production profile is
// involved. A renewal changes nothing that anyone could miss, and needs none.
func (a *App) Challenge(req Request) string {
	destination, err := a.destination(req.Target)
	if (req.Action != Renew || req.Rotate) && (a.Settings.Production || err == nil && destination.Settings.Production) {
		return req.Subject()
	}
	return ""
}

// Allowing adds the hazards that the operator accepts in every change.
func (a *App) Allowing(allowed hazard.Set) hazard.Set { return allowed.With(a.opts.Allow...) }

// fix returns a request with all that its meaning depends on: the hazards that are accepted, and the time and
// the zone by which its filter and its edits are read. A request that has its time already keeps it.
func (a *App) fix(req Request) Request {
	req.Allow = a.Allowing(req.Allow)
	if req.Select.At.IsZero() && (req.Select.Where+req.Select.By != "" || req.NeedsLineup()) {
		req.Select.At = time.Now()
	}
	if req.Edits.At.IsZero() && len(req.Edits.Compute) > 0 {
		req.Edits.At = time.Now()
	}
	return req
}

// permit applies the profile's guards to a change.
func (a *App) permit(req Request) error {
	if err := a.Writable(req); err != nil {
		return err
	}
	if want := a.Challenge(req); want != "" && req.Confirm != want {
		return problem.Refusef("this is a production profile: a change needs the name typed, or %s", remedy.Confirm.Of(want))
	}
	return nil
}
