package app

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/protect"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"golang.org/x/sync/errgroup"
)

// Protection is the Change that lifts the delivery limits of some queues. One that cannot be protected stops no other.
type Protection struct {
	Queues []*QueueProtection
	app    *App
	// scope has the word with which a production profile confirms all the queues.
	scope Scope
}

// QueueProtection is one queue's share, as it is printed in JSON.
type QueueProtection struct {
	protect.Lifting
	Vhost string `json:"vhost"`
	// Protected means that the queue has no delivery limit now. Run is set if this change has set a policy for it.
	Protected bool   `json:"protected"`
	Run       string `json:"run,omitempty"`
	Error     string `json:"error,omitempty"`

	// app is that of the queue's vhost.
	app   *App
	label string
	err   error
}

// Fail notes why the queue is not protected.
func (q *QueueProtection) Fail(err error) { q.err, q.Error = err, remedy.Of(err).Text }

// PlanProtection works out a policy for each of the queues. asked is how the operator named them. It is nil if they
// were picked on a screen, and those that need a policy then stand for it.
func (a *App) PlanProtection(ctx context.Context, queues []Place, asked *Scope) *Protection {
	c := &Protection{app: a, Queues: []*QueueProtection{}}
	withVhost := slices.ContainsFunc(queues, func(q Place) bool { return q.Vhost != a.Settings.Vhost })
	for _, place := range queues {
		q := &QueueProtection{Vhost: place.Vhost, label: place.Label(withVhost || asked != nil && asked.SpansVhosts())}
		var err error
		if q.app, err = a.In(place.Vhost); err == nil {
			q.Lifting, err = protect.Prepare(ctx, q.app.vhost, place.Queue)
		}
		q.Queue, q.Protected = place.Queue, err == nil && q.Policy == nil
		q.Fail(err)
		c.Queues = append(c.Queues, q)
	}
	for _, q := range c.Due() {
		c.scope.Names = append(c.scope.Names, q.Queue)
	}
	if asked != nil {
		c.scope = *asked
	}
	return c
}

// Due returns the queues that are yet to get their policy.
func (c *Protection) Due() []*QueueProtection {
	return slices.DeleteFunc(slices.Clone(c.Queues), func(q *QueueProtection) bool { return q.Protected || q.err != nil })
}

func (c *Protection) request() Request {
	return Request{Action: Protect, Source: Source{Many: &c.scope}}
}

// Failures says why queues are not protected, and each reason once.
func (c *Protection) Failures() error {
	var all []error
	for _, q := range c.Queues {
		if !slices.Contains(all, q.err) {
			all = append(all, q.err)
		}
	}
	return errors.Join(all...)
}

// Proposal says once what holds for several of the queues.
func (c *Protection) Proposal() Proposal {
	due := c.Due()
	p := Proposal{Verb: "protect", Gap: c.Failures(), Guards: c.app.guards(c.request())}
	for _, q := range c.Queues {
		if q.Protected {
			p.Sections = append(p.Sections, saying("", q.label+" has no delivery limit: there is nothing to do."))
		}
	}
	switch len(due) {
	case 0:
		p.Idle = "there is no policy to set"
		return p
	case 1:
		q := due[0]
		p.Aim, p.Question = q.Aim(q.label), "Set this policy?"
		policy := fmt.Sprintf("%s, priority %d, pattern %s", q.Policy.Name, q.Policy.Priority, q.Policy.Pattern)
		p.Sections = append(p.Sections, saying("Policy", policy))
	default:
		p.Aim, p.Question = "lift the delivery limits of "+text.Count(len(due), "queue"), "Set these "+text.Number(len(due))+" policies?"
		p.Sections = append(p.Sections, saying("Policies", "one each for "+labels(due)))
		table := [][]string{{"POLICY", "PRIORITY", "PATTERN"}}
		for _, q := range due {
			table = append(table, []string{q.Policy.Name, strconv.Itoa(q.Policy.Priority), q.Policy.Pattern})
		}
		p.Details = []Section{{Table: table}}
	}
	p.Sections = append(p.Sections,
		saying("Sets", saidOnce(due, func(q *QueueProtection) []string { return []string{q.Policy.DefinitionText()} })...),
		saying("Note", saidOnce(due, func(q *QueueProtection) []string { return q.Notes })...))
	return p
}

// saidOnce lists what is said of the queues without repeats. A text that does not hold for all begins with those that it does.
func saidOnce(queues []*QueueProtection, of func(*QueueProtection) []string) (texts []string) {
	sharing := map[string][]*QueueProtection{}
	for _, q := range queues {
		for _, said := range of(q) {
			if sharing[said] == nil {
				texts = append(texts, said)
			}
			sharing[said] = append(sharing[said], q)
		}
	}
	for i, said := range texts {
		if len(sharing[said]) < len(queues) {
			texts[i] = labels(sharing[said]) + ": " + said
		}
	}
	return texts
}

func labels(queues []*QueueProtection) string {
	names := make([]string, len(queues))
	for i, q := range queues {
		names[i] = q.label
	}
	return strings.Join(names, ", ")
}

// Apply sets the policies side by side, since each queue takes some seconds to report that it has no limit.
func (c *Protection) Apply(ctx context.Context, consent Consent) (outcome Outcome, _ error) {
	const atOnce = 32
	due := c.Due()
	if len(due) == 0 {
		return outcome, c.Failures()
	}
	if err := c.app.permit(c.request()); err != nil && consent.Confirm == "" {
		return outcome, err
	}
	c.app.notify("waiting for the broker to show that no limit is applied, which takes a few seconds")
	var setting errgroup.Group
	setting.SetLimit(atOnce)
	for _, q := range due {
		// The word for the whole set confirms each queue in it, and so does a list of their names.
		own := consent
		if consent.Confirm == c.scope.Word() || slices.Contains(strings.Split(consent.Confirm, ","), q.Queue) {
			own.Confirm = q.Queue
		}
		setting.Go(func() error {
			q.Fail(q.apply(ctx, own))
			q.Protected = q.err == nil
			return nil
		})
	}
	_ = setting.Wait() // Each queue has its own error.
	for _, q := range due {
		if q.Protected {
			outcome.Done = append(outcome.Done, Step{What: "Protected " + q.label + ": it has no delivery limit now", Run: q.Run})
		}
	}
	if len(outcome.Done) > 1 {
		outcome.Summary = text.Count(len(outcome.Done), "queue") + " have no delivery limit now"
	}
	return outcome, c.Failures()
}

func (q *QueueProtection) apply(ctx context.Context, consent Consent) error {
	a := q.app
	req := consent.to(Request{Action: Protect, Source: Source{Name: q.Queue}, Policy: q.Policy.Command(q.Vhost)})
	if err := a.permit(req); err != nil {
		return err
	}
	// The policy repeats the one in force, which may have changed while the operator was reading.
	now, err := protect.Prepare(ctx, a.vhost, q.Queue)
	if err != nil {
		return err
	}
	if !reflect.DeepEqual(now.Policy, q.Policy) {
		return problem.Refusef("the policies of %q have changed since the plan was made: ask for it again", q.Queue)
	}
	q.Run, err = a.record(ctx, req, remedy.Protect(a.NamedVhost(), q.Queue).String(), func(*journal.Writer, *journal.End) error {
		return protect.Apply(ctx, a.vhost, q.Lifting)
	})
	return err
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
