package replay

import (
	"maps"
	"slices"
	"sync"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// mostLines bounds each list of a plan, whose lines can differ for every message.
const mostLines = 200

// Outline says what a set of steps comes to.
type Outline struct {
	Matched int `json:"matched"`
	// Moving, Staying and Superseded add up to Matched. Aside counts those that are only rotated.
	Moving     int `json:"moving"`
	Staying    int `json:"staying"`
	Superseded int `json:"superseded"`
	Edited     int `json:"edited"`
	Aside      int `json:"rotated,omitempty"`

	Targets  []Line `json:"targets"`
	Rewrites []Line `json:"rewrites"`
	Warnings []Line `json:"warnings"`
	// Obstacles say why messages stay.
	Obstacles []Line `json:"obstacles"`
}

// Line is something that holds for Count messages.
type Line struct {
	Text  string `json:"text"`
	Count int    `json:"count"`
	// Remedies are those that Text names.
	Remedies remedy.Places `json:"-"`
	// Queues are those that a target reaches through an exchange.
	Queues []string `json:"queues,omitempty"`
	Guard  bool     `json:"guard,omitempty"`
	// Hazard is the name that lifts the guard, if one does.
	Hazard hazard.Name `json:"hazard,omitempty"`
	// Unconsumed names the queue, if the line warns that it has no consumers.
	Unconsumed string `json:"-"`
}

// Sentence is the line's text with its remedies.
func (l Line) Sentence() remedy.Sentence { return remedy.Sentence{Text: l.Text, Remedies: l.Remedies} }

// Totals adds steps up, before a run or during one. One goroutine may Add while others read.
type Totals struct {
	// OnWarning, if set, hears each warning the first time that it applies.
	OnWarning func(remedy.Sentence)
	// OnQueues, if set, hears once of each queue that gets messages, and of each name under which
	// they might fail again, before any message goes that way. Not all of the latter exist.
	OnQueues func(targets, failures []string)

	mu      sync.Mutex
	outline Outline
	// reach counts the moving messages by the queues that get them, and untraced those that no queue is known to get.
	reach    map[string]int
	untraced int

	// Only Add touches these.
	targets, failures []string
	last              *route
}

// Add counts a step.
func (p *Totals) Add(s *Step) {
	for _, warning := range p.add(s) {
		if p.OnWarning != nil {
			p.OnWarning(warning)
		}
	}
	if p.OnQueues != nil && s.route != nil && s.route != p.last && s.Stay == nil && !s.Aside {
		p.last = s.route
		p.announce(s.route)
	}
}

func (p *Totals) announce(rt *route) {
	var targets, failures []string
	for _, q := range rt.queues {
		if q.Type != topology.Stream && include(&p.targets, q.Name) {
			targets = append(targets, q.Name)
		}
	}
	for _, name := range rt.failures {
		if include(&p.failures, name) {
			failures = append(failures, name)
		}
	}
	if len(targets)+len(failures) > 0 {
		p.OnQueues(targets, failures)
	}
}

func (p *Totals) add(s *Step) (fresh []remedy.Sentence) {
	p.mu.Lock()
	defer p.mu.Unlock()
	o := &p.outline
	if s.Aside {
		o.Aside++
		return o.warn(s.warnings)
	}
	o.Matched++
	if s.superseded {
		o.Superseded++
		return nil
	}
	if s.Stay != nil {
		o.Staying++
		line := count(&o.Obstacles, s.Stay.Why)
		line.Guard, line.Hazard = s.Stay.Guard, s.Stay.Hazard
		return nil
	}
	o.Moving++
	if !s.Patch.IsZero() {
		o.Edited++
	}
	if s.route == nil {
		return nil
	}
	p.countReach(s.route)
	if target := count(&o.Targets, remedy.Plain(s.route.label)); !s.route.isToQueue {
		for _, q := range s.route.queues {
			include(&target.Queues, q.Name)
		}
	}
	for _, text := range s.rewrites {
		count(&o.Rewrites, remedy.Plain(text))
	}
	return slices.Concat(o.warn(s.route.warnings), o.warnOfUnconsumed(s.route), o.warn(s.warnings))
}

func (p *Totals) countReach(rt *route) {
	if p.reach == nil {
		p.reach = map[string]int{}
	}
	isTraced := false
	for _, q := range rt.queues {
		if q.Type != topology.Stream {
			p.reach[q.Name]++
			isTraced = true
		}
	}
	if !isTraced {
		p.untraced++
	}
}

// Reach counts the moving messages by the queues that get them. untraced go to a stream, or by a route that is unknown.
func (p *Totals) Reach() (byQueue map[string]int, untraced int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.reach), p.untraced
}

// warn counts warnings, and returns those that apply for the first time.
func (o *Outline) warn(warnings []remedy.Sentence) (fresh []remedy.Sentence) {
	for _, warning := range warnings {
		if line := count(&o.Warnings, warning); line.Count == 1 {
			fresh = append(fresh, line.Sentence())
		}
	}
	return fresh
}

func (o *Outline) warnOfUnconsumed(rt *route) (fresh []remedy.Sentence) {
	if rt.unconsumed == "" {
		return nil
	}
	if i := slices.IndexFunc(o.Warnings, func(l Line) bool { return l.Unconsumed == rt.unconsumed }); i >= 0 {
		o.Warnings[i].Count++
		return nil
	}
	fresh = o.warn([]remedy.Sentence{remedy.Say("queue %q has no consumers", rt.unconsumed)})
	if len(o.Warnings) <= mostLines { // Otherwise it is counted among the others.
		o.Warnings[len(o.Warnings)-1].Unconsumed = rt.unconsumed
	}
	return fresh
}

// include adds a name to a sorted list, and reports whether it is new.
func include(names *[]string, name string) bool {
	i, found := slices.BinarySearch(*names, name)
	if !found {
		*names = slices.Insert(*names, i, name)
	}
	return !found
}

func count(lines *[]Line, s remedy.Sentence) *Line {
	i := slices.IndexFunc(*lines, func(l Line) bool { return l.Text == s.Text })
	if i < 0 {
		i = min(len(*lines), mostLines)
		if i == mostLines {
			s = remedy.Plain("(others)")
		}
		if i == len(*lines) {
			*lines = append(*lines, Line{Text: s.Text, Remedies: s.Remedies})
		}
	}
	(*lines)[i].Count++
	return &(*lines)[i]
}

// Outline returns the sums so far, the largest first in each list.
func (p *Totals) Outline() Outline {
	p.mu.Lock()
	defer p.mu.Unlock()
	o := p.outline
	for _, lines := range []*[]Line{&o.Targets, &o.Rewrites, &o.Warnings, &o.Obstacles} {
		*lines = append([]Line{}, *lines...)
		for i := range *lines {
			(*lines)[i].Queues = slices.Clone((*lines)[i].Queues)
		}
		slices.SortStableFunc(*lines, func(a, b Line) int { return b.Count - a.Count })
	}
	return o
}
