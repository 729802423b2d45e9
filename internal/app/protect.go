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
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/text"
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
	refusals := map[string]*protect.Refusal{}
	for _, q := range c.Queues {
		own, isRefused := errors.AsType[*protect.Refusal](q.err)
		if !isRefused {
			if !slices.Contains(all, q.err) {
				all = append(all, q.err)
			}
			continue
		}
		shared := refusals[own.Why.Text]
		if shared == nil {
			shared = &protect.Refusal{Why: own.Why}
			refusals[own.Why.Text] = shared
			all = append(all, problem.Refuse(shared))
		}
		shared.Queues, shared.Commands = append(shared.Queues, q.label), append(shared.Commands, own.Commands...)
	}
	return errors.Join(all...)
}

// Proposal says once what holds for several of the queues.
func (c *Protection) Proposal() Proposal {
	due := c.Due()
	p := Proposal{Verb: "protect", Gap: c.Failures(), Guards: c.app.guards(c.request())}
	if free := protected(c.Queues); len(free) > 0 {
		p.Sections = append(p.Sections, saying("", labels(free)+" "+haveNoLimit(free)+": there is nothing to do."))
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

func protected(queues []*QueueProtection) []*QueueProtection {
	return slices.DeleteFunc(slices.Clone(queues), func(q *QueueProtection) bool { return !q.Protected })
}

func haveNoLimit(queues []*QueueProtection) string {
	if len(queues) == 1 {
		return "has no delivery limit"
	}
	return "have no delivery limit"
}

// Apply makes one run in each vhost, since that is where a run is recorded.
func (c *Protection) Apply(ctx context.Context, consent Consent) (outcome Outcome, _ error) {
	due := c.Due()
	if len(due) == 0 {
		return outcome, c.Failures()
	}
	if err := c.app.permit(c.request()); err != nil && consent.Confirm == "" {
		return outcome, err
	}
	wait.SideBySide(protectedAtOnce, due, func(_ int, q *QueueProtection) {
		// The word for the whole set confirms each queue in it, and so does a list of their names.
		own := consent
		if consent.Confirm == c.scope.Word() || slices.Contains(strings.Split(consent.Confirm, ","), q.Queue) {
			own.Confirm = q.Queue
		}
		q.Fail(q.check(ctx, own))
	})
	var vhosts [][]*QueueProtection
	for _, q := range c.Due() {
		if i := slices.IndexFunc(vhosts, func(queues []*QueueProtection) bool { return queues[0].Vhost == q.Vhost }); i >= 0 {
			vhosts[i] = append(vhosts[i], q)
		} else {
			vhosts = append(vhosts, []*QueueProtection{q})
		}
	}
	if vhosts != nil {
		c.app.notify("waiting for the broker to show that no limit is applied, which takes a few seconds")
	}
	wait.SideBySide(protectedAtOnce, vhosts, func(_ int, queues []*QueueProtection) { setPolicies(ctx, queues, consent) })
	for _, queues := range vhosts {
		if done := protected(queues); len(done) == 1 {
			outcome.Done = append(outcome.Done, Step{What: "Protected " + labels(done) + ": it has no delivery limit now", Run: done[0].Run})
		} else if len(done) > 1 {
			outcome.Done = append(outcome.Done, Step{What: "Protected " + labels(done) + ": they have no delivery limit now", Run: done[0].Run})
		}
	}
	if done := protected(due); len(done) > 1 {
		outcome.Summary = text.Count(len(done), "queue") + " have no delivery limit now"
	}
	return outcome, c.Failures()
}

// protectedAtOnce is high since each queue takes some seconds to report that it has no limit.
const protectedAtOnce = 32

// check is the last before the queue's policy is set.
func (q *QueueProtection) check(ctx context.Context, consent Consent) error {
	if err := q.app.permit(consent.to(Request{Action: Protect, Source: Source{Name: q.Queue}})); err != nil {
		return err
	}
	// The policy repeats the one in force, which may have changed while the operator was reading.
	now, err := protect.Prepare(ctx, q.app.vhost, q.Queue)
	if err == nil && !reflect.DeepEqual(now.Policy, q.Policy) {
		return problem.Refusef("the policies of %q have changed since the plan was made: ask for it again", q.Queue)
	}
	return err
}

// setPolicies is one run over queues of one vhost.
func setPolicies(ctx context.Context, queues []*QueueProtection, consent Consent) {
	a := queues[0].app
	var names, policies []string
	for _, q := range queues {
		names, policies = append(names, q.Queue), append(policies, q.Policy.Command(q.Vhost))
	}
	req := consent.to(Request{Action: Protect, Source: Source{Name: names[0]}, Policy: strings.Join(policies, "\n")})
	if len(names) > 1 {
		req.Source = Source{Many: &Scope{Names: names}}
	}
	var failures error
	run, err := a.record(ctx, req, remedy.Protect(a.NamedVhost(), names...).String(), func(_ *journal.Writer, end *journal.End) error {
		wait.SideBySide(protectedAtOnce, queues, func(_ int, q *QueueProtection) { q.Fail(protect.Apply(ctx, a.vhost, q.Lifting)) })
		for _, q := range queues {
			if failures = errors.Join(failures, q.err); q.err == nil {
				end.Protected = append(end.Protected, q.Queue)
			}
		}
		return failures
	})
	for _, q := range queues {
		if failures == nil {
			q.Fail(err) // It is the journal's, if any.
		}
		q.Run, q.Protected = run, q.err == nil
	}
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
		for _, queue := range s.End.Protected {
			queues[queue] = true
		}
		if s.End.Protected == nil && s.End.Finished && s.End.Error == "" { // Earlier releases made a run for each queue.
			queues[s.Source] = true
		}
	}
	return queues
}
