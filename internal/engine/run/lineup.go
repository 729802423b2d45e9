package run

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// This file finds the messages of a lineup in their source, and hands them out in its order.

// pick reads back a message that a look has put by.
type pick func() (replay.Item, error)

// stock has picks by id. Twins are in the order of their source.
type stock map[message.ID][]twin

type twin struct {
	variant uint32
	pick    pick
}

func (s stock) add(m *letter.Letter, p pick) { s[m.ID()] = append(s[m.ID()], twin{m.Variant(), p}) }

// take returns nil if there is no such message left. Any variant will do for 0, which is all that older lineups have.
func (s stock) take(id message.ID, variant uint32) pick {
	twins := s[id]
	i := slices.IndexFunc(twins, func(t twin) bool { return t.variant == variant })
	if len(twins) == 0 || i < 0 && variant != 0 {
		return nil
	}
	i = max(i, 0)
	found := twins[i].pick
	copy(twins[1:], twins[:i])
	s[id] = twins[1:]
	return found
}

// keepOnly leaves the ids that are listed.
func (s stock) keepOnly(listed map[message.ID]int) {
	maps.DeleteFunc(s, func(id message.ID, _ []twin) bool { return listed[id] == 0 })
}

// takeTurns takes the messages of a lineup in its order, less those that have moved. If they were only copied, it still has those.
func (s stock) takeTurns(lineup *plan.Lineup, moved map[message.ID]int, copied bool) (picks []pick) {
	moved = maps.Clone(moved)
	for _, turn := range lineup.Turns {
		if moved[turn.ID] > 0 {
			moved[turn.ID]--
			if copied {
				s.take(turn.ID, turn.Variant)
			}
		} else if p := s.take(turn.ID, turn.Variant); p != nil {
			picks = append(picks, p)
		}
	}
	return picks
}

func rowOf(l *look.Look, row int) pick { return func() (replay.Item, error) { return l.Item(row) } }

// readWhole visits the messages of a source that a selection could mean, or with onlyInView those among the look's
// rows. keep puts the message by.
func readWhole(ctx context.Context, l *look.Look, onlyInView bool, among replay.Selection, visit func(m *letter.Letter, keep func() pick) error) error {
	if l.Lease == nil && !onlyInView {
		return l.Through(ctx, func(item replay.Item) error {
			return visit(item.Letter, func() pick {
				ref, place, doubt := l.Stash(item), item.Position, item.Doubt
				return func() (replay.Item, error) {
					m, err := l.Fetch(ref)
					return replay.Item{Letter: m, Position: place, Doubt: doubt}, err
				}
			})
		})
	}
	if !onlyInView && !l.Status().Ended {
		if err := l.Gather(ctx, nil); err != nil {
			return err
		}
	}
	return l.Each(ctx, l.Candidates(among), func(row int, m *letter.Letter) error {
		return visit(m, func() pick { return rowOf(l, row) })
	})
}

// stockOf reads a source for the messages that a lineup names.
func (j *job) stockOf(ctx context.Context, l *look.Look) (stock, error) {
	wanted, found := j.request.Listed(), stock{}
	err := readWhole(ctx, l, false, replay.Selection{Exact: wanted}, func(m *letter.Letter, keep func() pick) error {
		if wanted[m.ID()] > 0 {
			found.add(m, keep())
		}
		return nil
	})
	return found, err
}

// previewLineup decides on the messages of the job's lineup.
func (j *job) previewLineup(ctx context.Context, l *look.Look, found stock) (*plan.Plan, error) {
	j.outdone = j.outdone.afresh(j.request.Lineup)
	return j.preview(ctx, l, true, func(visit, superseded func(*letter.Letter) error) error {
		show := func(picks []pick, to func(*letter.Letter) error) error {
			for _, p := range picks {
				item, err := p()
				if err == nil {
					err = to(item.Letter)
				}
				if err = errors.Join(look.IgnoreEnd(err), ctx.Err()); err != nil {
					return err
				}
			}
			return nil
		}
		if err := show(found.takeTurns(j.request.Lineup, nil, false), visit); err != nil {
			return err
		}
		return show(found.takeSuperseded(j.request.Lineup.Superseded), superseded)
	})
}

func (s stock) takeSuperseded(list []plan.Superseded) (picks []pick) {
	for _, superseded := range list {
		if p := s.take(superseded.ID, superseded.Variant); p != nil {
			picks = append(picks, p)
		}
	}
	return picks
}

// takeUpLineup has the attempt go through what is left of its lineup, and through nothing else.
func (at *attempt) takeUpLineup(ctx context.Context) (err error) {
	t, lineup := at.transfer, at.transfer.request.Lineup
	if at.stock, err = t.stockOf(ctx, at.look); err != nil {
		return err
	}
	var moved map[message.ID]int
	t.journal.Read(func(s *journal.State) { moved = maps.Clone(s.Done) })
	at.picks, at.readsOn = at.stock.takeTurns(lineup, moved, at.look.Lease == nil), false
	if len(at.picks) < at.selector.Missing() && at.look.Lease != nil {
		// One that is missing may only be out of sight, and the others would then overtake it.
		if status := at.look.Status(); status.Elsewhere > 0 || status.Capped {
			return refuseIncomplete(t.request.Ordering, at.look)
		}
	}
	siblings := t.siblingsOf(t.id)
	for key, older := range lineup.Awaits {
		isSent, _, err := siblings.fateOf(older)
		if err != nil {
			return err
		}
		t.stuck[key] = t.stuck[key] || !isSent
	}
	return nil
}

// errSiblingsDue ends the turn of a queue that has superseded messages to discard, once another queue has had its own.
var errSiblingsDue = errors.New("some superseded messages are discarded only once their siblings have gone from another queue")

// discardSuperseded is an attempt's last pass. It takes only the messages whose siblings the journal has as moved.
func (at *attempt) discardSuperseded(ctx context.Context, pipeline *replay.Pipeline) error {
	t := at.transfer
	var discarded map[message.ID]int
	t.journal.Read(func(s *journal.State) { discarded = maps.Clone(s.DiscardedIDs) })
	var due []plan.Superseded
	var outcome error
	siblings := t.siblingsOf(t.id)
	for _, s := range t.request.Lineup.Superseded {
		isSent, isDue := s.By == nil, false
		if !isSent {
			var err error
			if isSent, isDue, err = siblings.fateOf(*s.By); err != nil {
				return err
			}
		}
		switch {
		case isDue:
			outcome = errSiblingsDue
		case isSent && discarded[s.ID] > 0:
			discarded[s.ID]--
		case isSent:
			due = append(due, s)
		}
	}
	err := at.pass(ctx, pipeline, at.stock.takeSuperseded(due), func(context.Context, replay.Item) (*replay.Step, error) {
		return new(replay.Superseded()), nil
	})
	if err != nil {
		return err
	}
	return outcome
}

// pass runs the pipeline over some messages that stand apart from the attempt's selection.
func (at *attempt) pass(ctx context.Context, pipeline *replay.Pipeline, picks []pick, decide func(context.Context, replay.Item) (*replay.Step, error)) error {
	if len(picks) == 0 {
		return nil
	}
	pipeline.Source, pipeline.Decide = &picked{at, picks}, decide
	defer func() { pipeline.Source, pipeline.Decide = at, at.decide }()
	return pipeline.Do(ctx)
}

// picked is the source of such a pass.
type picked struct {
	*attempt
	left []pick
}

func (p *picked) Next(context.Context) (replay.Item, error) {
	if len(p.left) == 0 {
		return replay.Item{}, io.EOF
	}
	item, err := p.takeFirst(&p.left)
	if err == nil && p.landmarks.listed != nil {
		item.Behind = p.landmarks.ahead(item.Tag)
	}
	return item, err
}

func (at *attempt) takeFirst(picks *[]pick) (replay.Item, error) {
	if lease := at.look.Lease; lease != nil && lease.Err() != nil {
		return replay.Item{}, lease.Err()
	}
	first := (*picks)[0]
	*picks = (*picks)[1:]
	return first()
}

// siblings tells from the journals what has become of the messages that one source's lineup names.
type siblings struct {
	*Runner
	run    string
	parts  []plan.Part
	states map[source.Place]*journal.State
}

// siblingsOf is for the lineup of a run or of a part.
func (rn *Runner) siblingsOf(run string) *siblings {
	return &siblings{Runner: rn, run: run, states: map[source.Place]*journal.State{}}
}

// fateOf reports whether a message has been sent and, if not, whether another part of the run may yet send it.
func (s *siblings) fateOf(m plan.Sibling) (isSent, isDue bool, err error) {
	state := s.states[m.Place]
	if state == nil {
		if state, err = s.load(m.Place); err != nil {
			return false, false, err
		}
		s.states[m.Place] = state
	}
	isSent = m.IsAmong(state.Done)
	return isSent, !isSent && m.Place != source.Place{} && (state.End == nil || !state.End.Finished), nil
}

func (s *siblings) load(place source.Place) (*journal.State, error) {
	if place == (source.Place{}) {
		return s.Journals.Load(s.run)
	}
	whole := journal.WholeOf(s.run)
	if s.parts == nil {
		record, err := s.readRecord(whole)
		if err != nil {
			return nil, err
		}
		s.parts = record.Request.Parts
	}
	id := journal.PartID(whole, slices.IndexFunc(s.parts, func(p plan.Part) bool { return p.Place == place }))
	if !s.Journals.Has(id) {
		return journal.NewState(journal.Header{}), nil
	}
	return s.Journals.Load(id)
}
