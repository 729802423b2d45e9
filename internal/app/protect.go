package app

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/protect"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// ProtectedAtOnce is how many calls of Protect to make side by side. Each waits some seconds for its queue's report.
const ProtectedAtOnce = 32

// Protection is the request to lift a queue's delivery limit, for the profile's guards.
func Protection(queue string) Request { return Request{Action: Protect, Source: Source{Name: queue}} }

// PlanProtection works out the policy that would lift a queue's delivery limit. It changes nothing.
func (a *App) PlanProtection(ctx context.Context, queue string) (protect.Plan, error) {
	return protect.Prepare(ctx, a.vhost, queue)
}

// ProtectedBefore names the queues of this vhost that the history shows to have been protected from this machine.
func (a *App) ProtectedBefore(ctx context.Context) map[string]bool {
	queues := map[string]bool{}
	here, err := a.vhost.Identity(ctx)
	if err != nil {
		return queues
	}
	runs, err := a.journals.Runs(journal.OfAction(string(Protect)).On(here))
	a.tellOfUnreadable(err)
	for _, s := range runs {
		if s.End.Finished && s.End.Error == "" {
			queues[s.Source] = true
		}
	}
	return queues
}

// Protect sets a plan's policy, and returns the id of its line in the history. confirm is as in Request.
func (a *App) Protect(ctx context.Context, plan protect.Plan, confirm string) (id string, err error) {
	req := Protection(plan.Queue)
	req.Confirm, req.Policy = confirm, plan.Policy.Command(a.Settings.Vhost)
	if err := a.permit(req); err != nil {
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
	record, err := a.beginRecord(ctx, req, remedy.Protect(a.NamedVhost(), plan.Queue).String())
	if err != nil {
		return "", fmt.Errorf("protect %s: nothing was changed, because %w", plan.Queue, err)
	}
	id = runID(record)
	err = protect.Apply(ctx, a.vhost, plan)
	return id, cmp.Or(err, record.Close(endOf(err)))
}
