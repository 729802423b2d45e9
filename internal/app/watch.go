package app

import (
	"context"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/team"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/replay"
)

// Identity names this vhost of this broker, as journals do.
func (a *App) Identity(ctx context.Context) (journal.Broker, error) { return a.vhost.Identity(ctx) }

// Allowed is the hazards that the operator accepts in every look and every change.
func (a *App) Allowed() hazard.Set { return a.opts.Allow }

// MayProtect reports whether this login is known to be able to lift a delivery limit.
func (a *App) MayProtect(ctx context.Context) bool {
	may, _ := a.vhost.MaySetPolicies(ctx) // Without the API it cannot.
	return may
}

// Journals is the store of this user's runs.
func (a *App) Journals() *journal.Store { return a.journals }

// Team is the vhost's record, which it may not have.
func (a *App) Team() *team.Record { return a.vhost.Team }

// WindUp resumes an interrupted run only to close what it had in flight, and sends nothing more. What
// was confirmed is not sent twice, and what may have been sent is listed as in doubt. It is for a
// watcher, whose rules may have changed since, and which decides on the rest afresh.
func (a *App) WindUp(ctx context.Context, id string) (*Run, error) {
	record, err := a.Unfinished(ctx, id)
	if err != nil {
		return nil, err
	}
	req := record.Request
	req.MostMoves, req.Pace = new(0), replay.Pace{}
	// Nothing is sent, so nothing needs an edit. Of a run from the team's record, nothing else may reach beyond the broker.
	req.Edits, req.Patches, req.Withheld = edit.Spec{}, nil, false
	if req.Select.IsZero() {
		req.Select.All = true
	}
	record.Request = req
	if err := record.Admit(a.opts.Allow); err != nil {
		return nil, err
	}
	req.Confirm = a.Challenge(req) // The run has had its consent.
	if err := a.permit(req); err != nil {
		return nil, err
	}
	// Messages that are missing may be with another host's watcher, and waiting would not bring them back.
	const writeOff = true
	return a.runner.Resume(ctx, record.Run, req, writeOff, "")
}
