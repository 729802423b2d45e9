package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/acemq/acemq-tui/internal/hold"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/protect"
)

// Protection is the request to lift a queue's delivery limit, for the profile's guards.
func Protection(queue string) Request { return Request{Action: Protect, Source: Source{Name: queue}} }

// PlanProtection works out the policy that would lift a queue's delivery limit. It changes nothing.
func (a *App) PlanProtection(ctx context.Context, queue string) (protect.Plan, error) {
	return protect.Prepare(ctx, a.vhost, queue)
}

// Protect sets a plan's policy, and returns the id of its line in the history. confirm is as in Request.
func (a *App) Protect(ctx context.Context, plan protect.Plan, confirm string) (id string, err error) {
	req := Protection(plan.Queue)
	req.Confirm, req.Policy = confirm, plan.Policy.Command(a.Settings.Vhost)
	if err := a.allow(req); err != nil {
		return "", err
	}
	// The policy repeats the one in force, which may have changed while the operator was reading.
	now, err := a.PlanProtection(ctx, plan.Queue)
	if err != nil {
		return "", err
	}
	if !reflect.DeepEqual(now.Policy, plan.Policy) {
		return "", problem.Refusef("the policies of %q have changed since the plan was made: ask for it again", plan.Queue)
	}
	record, err := a.beginRecord(ctx, req, hold.ProtectCommand(a.NamedVhost(), plan.Queue))
	if err != nil {
		return "", fmt.Errorf("protect %s: nothing was changed, because %w", plan.Queue, err)
	}
	record.Read(func(s *journal.State) { id = s.Run })
	err = protect.Apply(ctx, a.vhost, plan)
	end := journal.End{Finished: true}
	if err != nil {
		end.Abandoned, end.Error = true, err.Error()
	}
	return id, cmp.Or(err, record.Close(end))
}

// beginRecord starts the journal of a change that is not a run of messages.
func (a *App) beginRecord(ctx context.Context, req Request, command string) (*journal.Writer, error) {
	destination, err := a.destination(req.Target)
	if err != nil {
		return nil, err
	}
	here, err := destination.Identity(ctx)
	if err != nil {
		return nil, err
	}
	request, err := json.Marshal(req)
	if err != nil {
		return nil, err
	}
	return a.journals.Create(journal.Header{
		Action: string(req.Action), Operator: a.runner.Operator, Broker: here, Source: req.Source.Name, Undoes: req.Undoes, Command: command,
	}, request)
}
