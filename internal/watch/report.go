package watch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/watch/rules"
)

// Report is what one pass did, or would do. Its JSON form is kept for good.
type Report struct {
	DryRun bool `json:"dry_run"`
	// Moving counts what a dry run would move. Stayed counts the messages that were due and did not move.
	Moved     int          `json:"moved"`
	Moving    int          `json:"moving"`
	Stayed    int          `json:"stayed"`
	Decisions []Decision   `json:"decisions"`
	Gaps      []Gap        `json:"gaps"`
	Runs      []app.Result `json:"runs"`
	// IdleRules have matched no message.
	IdleRules []string `json:"idle_rules"`
	// UnsentAlerts are kept for the next pass.
	UnsentAlerts int `json:"unsent_alerts"`
}

// Outcome is what became of some messages: one of the rules' actions, Wait or Stay.
type Outcome string

const (
	// Wait is for a back-off that is not over.
	Wait Outcome = "wait"
	// Stay is for messages that are due, and that could not be moved.
	Stay Outcome = "stay"
)

// Decision is one outcome for some messages of a queue.
type Decision struct {
	source.Place
	// Rule is "" for the messages that none matches.
	Rule    string  `json:"rule"`
	Outcome Outcome `json:"action"`
	Count   int     `json:"count"`
	// Detail is where the messages go, or why they do not. It is untrusted text.
	Detail string `json:"detail"`
	// Due is when the first of those that Wait is to be replayed.
	Due time.Time `json:"due,omitzero"`
}

// GapKind is why a pass did not cover a queue. It is a label of the metrics.
type GapKind string

// The kinds of gap.
const (
	Limited GapKind = "delivery_limit"
	Held    GapKind = "held"
	Capped  GapKind = "capped"
	Refused GapKind = "refused"
	Failed  GapKind = "failed"
	// Unreadable is for a queue in which all but some messages are covered.
	Unreadable GapKind = "unreadable"
	// Missing is for a name in the file that no watched vhost has. It has no Vhost.
	Missing GapKind = "missing"
)

// Gap is a queue, or with no Queue a vhost, that a pass did not cover in full.
type Gap struct {
	source.Place
	Kind GapKind `json:"kind"`
	Why  string  `json:"why"`
}

func newReport(dryRun bool) Report {
	return Report{DryRun: dryRun, Decisions: []Decision{}, Gaps: []Gap{}, Runs: []app.Result{}}
}

func (r *Report) add(other Report) {
	r.Moved += other.Moved
	r.Moving += other.Moving
	r.Stayed += other.Stayed
	r.Decisions = append(r.Decisions, other.Decisions...)
	r.Gaps = append(r.Gaps, other.Gaps...)
	r.Runs = append(r.Runs, other.Runs...)
}

// noteIdle is for a report that is complete.
func (r *Report) noteIdle(all []*rules.Rule) {
	r.IdleRules = []string{}
	for _, rule := range all {
		if !slices.ContainsFunc(r.Decisions, func(d Decision) bool { return d.Rule == rule.Name }) {
			r.IdleRules = append(r.IdleRules, rule.Name)
		}
	}
}

// Err is nil if the pass did all that it was for, given the error that it ended with. It is a plain failure
// only if nothing was done or seen. A dry run may show messages as staying.
func (r Report) Err(passErr error) error {
	var errs []error
	if passErr != nil {
		errs = append(errs, passErr)
	}
	onlyFailures := len(r.Decisions)+len(r.Runs) == 0
	for _, gap := range r.Gaps {
		errs = append(errs, fmt.Errorf("%s: %s", gap.Label(false), gap.Why))
		onlyFailures = onlyFailures && (gap.Kind == Failed || gap.Kind == Missing)
	}
	if len(errs) > 0 && onlyFailures {
		return errors.Join(errs...)
	}
	if r.Stayed > 0 && !r.DryRun {
		errs = append(errs, fmt.Errorf("%s stayed though due; the next pass tries again", text.Count(r.Stayed, "message")))
	}
	if r.UnsentAlerts > 0 {
		errs = append(errs, fmt.Errorf("%s could not be delivered yet; the next pass tries again", text.Count(r.UnsentAlerts, "alert")))
	}
	if len(errs) == 0 {
		return nil
	}
	return problem.Partial(errors.Join(errs...))
}

// mostDetails bounds the lines for one rule in one queue, as each message can stay for a reason of its own.
const mostDetails = 20

// tally adds up the decisions on one queue.
type tally struct {
	place     source.Place
	decisions []Decision
}

// leave counts a message that its verdict does not move.
func (t *tally) leave(v rules.Verdict) {
	switch {
	case v.Rule == nil:
		t.add("", Outcome(rules.Leave), "no rule matches", 1)
	case v.Reason == rules.Waiting:
		d := t.add(v.Rule.Name, Wait, "", 1)
		d.Due = rules.Earlier(d.Due, v.Due.UTC())
	default:
		t.add(v.Rule.Name, Outcome(rules.Leave), string(v.Reason), 1)
	}
}

// leaveLive counts a message that may be live work. The rule that matches it may be nil.
func (t *tally) leaveLive(r *rules.Rule, why string) {
	if r == nil {
		t.add("", Outcome(rules.Leave), why, 1)
		return
	}
	t.add(r.Name, Outcome(rules.Leave), remedy.Wording{Own: rules.Word}.Error(hazard.Refuse(hazard.LiveQueue, "%s", why)), 1)
}

func (t *tally) add(rule string, outcome Outcome, detail string, count int) *Decision {
	const others = "(others)"
	details := 0
	for i := range t.decisions {
		d := &t.decisions[i]
		if d.Rule != rule || d.Outcome != outcome {
			continue
		}
		if d.Detail == detail || d.Detail == others {
			d.Count += count
			return d
		}
		details++
	}
	if details == mostDetails {
		detail = others
	}
	t.decisions = append(t.decisions, Decision{Place: t.place, Rule: rule, Outcome: outcome, Detail: detail, Count: count})
	return &t.decisions[len(t.decisions)-1]
}

// addTo lists the decisions in the order of the rules, and then the messages that none matches.
func (t *tally) addTo(r *Report, inOrder []*rules.Rule) {
	t.decisions = slices.DeleteFunc(t.decisions, func(d Decision) bool { return d.Count <= 0 })
	rank := func(d Decision) int {
		if i := slices.IndexFunc(inOrder, func(rule *rules.Rule) bool { return rule.Name == d.Rule }); i >= 0 {
			return i
		}
		return len(inOrder)
	}
	slices.SortStableFunc(t.decisions, func(a, b Decision) int { return cmp.Compare(rank(a), rank(b)) })
	for _, d := range t.decisions {
		switch {
		case d.Outcome == Stay:
			r.Stayed += d.Count
		case d.Outcome == Wait, d.Outcome == Outcome(rules.Leave):
		case r.DryRun:
			r.Moving += d.Count
		default:
			r.Moved += d.Count
		}
	}
	r.Decisions = append(r.Decisions, t.decisions...)
}
