package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// This file reads all the sources of a request that has an Ordering, so that package plan can line their messages up.

// compared is a request whose messages have been lined up.
type compared struct {
	request plan.Request
	// sources are in the order of their turns.
	sources []*comparedSource
	notes   []remedy.Sentence
}

// comparedSource is a source that has been read whole. Its job's request has the lineup.
type comparedSource struct {
	*job
	part plan.Part
	look *look.Look
	// selected are the messages that asked has matched.
	asked    replay.Selection
	selected stock
	misses   replay.Misses
}

// close lets go of the looks that the comparison has opened.
func (c *compared) close() {
	for _, s := range c.sources {
		_ = s.look.Close() // Events have told of the release.
	}
}

// compare lines a request's messages up. It reads the rows of members, as PreviewRows does, or else opens the sources
// itself: then close the result. A queue that is alone stays held.
func (rn *Runner) compare(ctx context.Context, request plan.Request, members []*look.Look) (_ *compared, err error) {
	parts := rn.partsOf(request)
	common := newShared(len(parts) > 1)
	common.stuck = map[int]bool{}
	places := make([]source.Place, len(parts))
	for i, part := range parts {
		places[i] = part.Place
	}
	comparison, err := plan.NewComparison(request, places)
	if err != nil {
		return nil, problem.Usage(err)
	}
	c := &compared{request: request}
	defer func() {
		if err != nil && members == nil {
			c.close()
		}
	}()
	for i, part := range parts {
		rn.enter(part.Vhost)
		own := request.For(part)
		s := &comparedSource{part: part, asked: own.Select, selected: stock{}}
		if s.job, err = rn.preparePart(ctx, part, own, common); err == nil && members == nil {
			s.look, err = s.open(ctx, journal.Copied{})
		} else if err == nil {
			s.look, err = members[i], s.adopt(members[i])
		}
		if err == nil {
			c.sources = append(c.sources, s)
			err = s.read(ctx, comparison, i, members != nil)
		}
		if err == nil && members == nil && request.Source.Many != nil {
			err = s.look.Release(hold.Done)
		}
		if err != nil && request.Source.Many != nil {
			return nil, fmt.Errorf("%s: %w", part.Label(request.Source.Many.SpansVhosts()), err)
		} else if err != nil {
			return nil, err
		}
	}
	arrangement, err := comparison.Arrange()
	if err == nil {
		c.fix(arrangement)
	}
	return c, err
}

// fix puts what has been decided into the requests.
func (c *compared) fix(a plan.Arrangement) {
	read := c.sources
	c.sources, c.notes = nil, a.Notes
	c.request.Lineup, c.request.Parts = &plan.Lineup{}, []plan.Part{}
	for _, index := range a.Sources {
		s := read[index]
		s.request = a.Fix(s.request, index)
		s.request.Source, s.part.Request = s.look.Source, &s.request
		s.keys = s.request.Lineup.Keys()
		c.sources = append(c.sources, s)
		s.selected.keepOnly(s.request.Listed())
		if len(s.selected) > 0 {
			c.request.Parts = append(c.request.Parts, s.part)
		}
	}
	if c.request.Source.Many == nil {
		c.request = c.sources[0].request
	}
}

// read shows the comparison every message of the source, and refuses to go on if it cannot.
func (s *comparedSource) read(ctx context.Context, comparison *plan.Comparison, index int, onlyInView bool) error {
	unlimited := s.asked
	unlimited.Limit = 0 // The comparison applies it.
	selector, err := replay.NewSelector(unlimited)
	if err != nil {
		return err
	}
	ordering, most, selected := s.request.Ordering, s.Looks.Holder.MaxHeld, 0
	visit := func(m *letter.Letter, keep func() pick) (err error) {
		met := plan.Met{Letter: m, Source: index, Selected: selector.Select(m)}
		if !met.Selected && ordering.Key == "" && !ordering.Supersedes() {
			return nil
		}
		if met.Selected {
			s.selected.add(m, keep())
			selected++
		}
		if selected > most {
			return problem.Refusef("%s compares at most as many messages as can be held: select fewer, or %s", ordering.Option(), remedy.Raise(remedy.MaxHeld))
		}
		if met.Target, err = s.mover.TargetOf(ctx, m); s.request.Target.Profile == "" {
			met.Vhost = s.part.Vhost
		}
		met.Outdone = (ordering.Supersedes() || !met.Selected) && s.outdone.claim(m.ID(), met.Target) != ""
		comparison.Add(met)
		return err
	}
	if !onlyInView {
		s.look.Lock()
		defer s.look.Unlock()
	}
	if err := readWhole(ctx, s.look, onlyInView, replay.Selection{}, visit); err != nil {
		return err
	}
	s.misses = selector.Misses()
	if status := s.look.Status(); onlyInView && ordering.Key != "" && status.Rows < status.Scanned {
		return problem.Refusef("%s needs the older messages too, and a search has only those that match: open the queue itself", remedy.Key)
	}
	return refuseIncomplete(ordering, s.look)
}

// refuseIncomplete is for a look that may lack the first, the last or an older message of some value.
func refuseIncomplete(ordering plan.Ordering, l *look.Look) error {
	var why remedy.Sentence
	switch c := l.Status().Coverage; {
	case c.Elsewhere > 0:
		why = remedy.Say("%s: try again once they are released, or %s", c.OutOfReach(), remedy.Pass(remedy.Wait))
	case c.Capped:
		why = remedy.Say("only the %s can be held: %s", c, c.RaiseCap())
	case !c.Ended:
		why = remedy.Say("only the %s have been read: read them all first", c)
	case !c.Complete():
		why = remedy.Say("%v: %s", c.Skipped(), remedy.LeaveOut(ordering.Option()))
	default:
		return nil
	}
	return problem.Refusef("%s has to compare every message of %s, and %s", ordering.Option(), l.Source, why)
}

// previewCompared is Preview and PreviewRows for a request that has to be lined up first.
func (rn *Runner) previewCompared(ctx context.Context, request plan.Request, members []*look.Look) (_ *plan.Plan, held *look.Look, err error) {
	if err := rn.Check(request); err != nil {
		return nil, nil, err
	}
	_, here, err := rn.identifyHome(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	c, err := rn.compare(ctx, request, members)
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if members == nil && held == nil {
			c.close()
		}
	}()
	var previews []plan.PartPlan
	for _, s := range c.sources {
		rn.enter(s.part.Vhost)
		p, err := s.previewLineup(ctx, s.look, s.selected)
		if err != nil {
			return nil, nil, err
		}
		previews = append(previews, plan.PartPlan{Part: s.part, Plan: p.Compared(s.asked, s.misses, c.notes)})
	}
	if request.Source.Many == nil {
		return previews[0].Plan, c.sources[0].look, nil
	}
	request.Lineup = c.request.Lineup
	return plan.Combine(request, here, previews), nil, nil
}

// lineUp prepares an order that has had no plan. It keeps no verdict but the comparison's own: as in any such run, each
// message is decided when it is met. The order's look, if it then has one, must be closed.
func (rn *Runner) lineUp(ctx context.Context, order Order) (Order, error) {
	command := rn.Describe(order.Request)
	c, err := rn.compare(ctx, order.Request, nil)
	if err != nil {
		return order, err
	}
	common := newShared(false)
	for _, s := range c.sources {
		order.misses.AddMisses(s.misses)
		if len(s.selected) == 0 || c.request.Source.Many == nil && s.look.Lease == nil {
			continue // The run opens a file or a stream anew, and then gives these notes itself.
		}
		for _, note := range slices.Concat(remedy.Plains(s.look.Warnings...), s.notes(s.request, s.look)) {
			common.warn(rn, note)
		}
	}
	for _, note := range c.notes {
		common.warn(rn, note)
	}
	order.Request = c.request
	order.Request.Command = cmp.Or(order.Request.Command, command)
	if c.request.Source.Many == nil {
		order.Look, order.ownsLook = c.sources[0].look, true
	} else {
		c.close()
	}
	return order, nil
}
