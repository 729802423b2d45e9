package app

import (
	"context"
	"fmt"
	"io"
	"maps"

	"github.com/acemq/acemq-tui/internal/edit"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/internal/topology"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// shownDiffs is how many edits a plan shows.
const shownDiffs = 3

// Plan is what a request would do, message for message.
type Plan struct {
	Action Action `json:"action"`
	Source string `json:"source"`
	replay.Outline
	Coverage
	// Gone counts messages of an earlier plan that are no longer there.
	Gone    int `json:"gone"`
	Lacking int `json:"lacking"`
	// Notes hold for the run as a whole.
	Notes []string `json:"notes"`
	Diffs []Diff   `json:"diffs"`

	// Request runs the plan: its selection is the set that was seen. Its Pace and Confirm may be changed.
	Request Request `json:"-"`

	app    *App
	broker journal.Broker
	asked  replay.Selection
	// satisfied means that what was not covered could not have added to the selection.
	satisfied bool
	look      *Look
	ownsLook  bool
}

// Diff is the edit to one message, masked, in lines that start with "-", "+" or " ".
type Diff struct {
	journal.Ref
	Text string `json:"diff"`
}

// Plan reads a request's source and works out what would happen. A queue stays held, so that Start
// acts on the very messages that were seen: Close the plan.
func (a *App) Plan(ctx context.Context, req Request) (*Plan, error) {
	r, err := a.prepareToPlan(ctx, req)
	if err != nil {
		return nil, err
	}
	look, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	look.busy.Lock()
	p, err := r.preview(ctx, look, func(visit func(*letter.Letter) error) error {
		if look.queue != nil {
			return look.take(ctx, visit)
		}
		return look.through(ctx, func(item replay.Item) error { return visit(item.Letter) })
	})
	look.busy.Unlock()
	if err != nil {
		_ = look.Close() // The error at hand says more, and a failed renewal has been notified.
		return nil, err
	}
	p.ownsLook = true
	return p, nil
}

// Plan works out what a request would do to the rows that the look has read, whether or not it
// still holds them. The request's Source is the look's.
func (l *Look) Plan(ctx context.Context, req Request) (*Plan, error) {
	req.Source = l.Source
	r, err := l.app.prepareToPlan(ctx, req)
	if err == nil {
		err = r.suits(l)
	}
	if err != nil {
		return nil, err
	}
	p, err := r.preview(ctx, l, func(visit func(*letter.Letter) error) error {
		return ignoreEnd(l.each(ctx, l.candidates(req.Select), func(_ int, m *letter.Letter) error { return visit(m) }))
	})
	if err == nil {
		p.satisfied = true // The operator sees the coverage, and acts on what is in view.
	}
	return p, err
}

func (a *App) prepareToPlan(ctx context.Context, req Request) (*Run, error) {
	if req.Source.Range.Follow {
		return nil, usage("--follow has no end to preview: run it with --yes")
	}
	return a.prepare(ctx, req)
}

// preview asks the run's mover about each message that read shows it.
func (r *Run) preview(ctx context.Context, look *Look, read func(visit func(*letter.Letter) error) error) (*Plan, error) {
	a, req := r.app, r.req
	p := &Plan{Action: req.Action, Source: req.Source.String(), Diffs: []Diff{}, app: a, broker: r.broker, asked: req.Select, look: look}
	selector, err := replay.NewSelector(req.Select)
	if err != nil {
		return nil, err
	}
	var sums replay.Plan
	exact, patches := map[message.ID]int{}, map[message.ID]edit.Patch{}
	err = read(func(l *letter.Letter) error {
		if selector.Select(l) {
			step, err := r.mover.Move(ctx, l)
			if err != nil {
				return err
			}
			sums.Add(&step)
			if len(exact) <= a.opts.MaxHeld {
				exact[l.ID()]++
			}
			if req.Edits.Transform != "" && step.Stay == nil {
				patches[l.ID()] = step.Patch // A command need not give the same answer twice.
			}
			if step.Stay == nil && !step.Patch.IsZero() && len(p.Diffs) < shownDiffs {
				diff := a.Mask.Diff(a.Reader.Decoder, l.Content(), step.Patch.Apply(l.Content()))
				p.Diffs = append(p.Diffs, Diff{journal.Ref{ID: l.ID(), MessageID: l.Content().Properties.MessageID}, diff})
			}
		}
		if selector.Satisfied() {
			return io.EOF
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	p.Outline, p.Coverage, p.Lacking, p.satisfied = sums.Outline(), look.Status().Coverage, selector.Lacking, selector.Satisfied()
	if p.Complete() {
		p.Gone = selector.Missing()
	}

	// A file or a stream does not change, so a selection too large to list can stand for itself.
	req.Source = look.Source
	sample := req.Rotate && p.Capped || len(exact) > a.opts.MaxHeld
	if !sample && !req.Shared && req.Select.Exact == nil {
		req.Select, req.Rotate = replay.Selection{Exact: exact}, false
	}
	if len(patches) > 0 {
		maps.Copy(patches, req.Patches)
		req.Patches = patches
	}
	r.req, p.Request = req, req
	p.Notes = append(r.notes(look), look.Warnings...)
	if sample && look.queue != nil {
		p.Notes = append(p.Notes, "these counts are for the messages within the hold cap; the run goes through the whole queue")
	}
	if gap := p.unseen(); gap != nil {
		p.Notes = append(p.Notes, gap.Error())
	}
	return p, nil
}

// notes are what the operator should know of a run as a whole.
func (r *Run) notes(look *Look) []string {
	notes := []string{}
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	req := &r.req
	note(look.Type == topology.Stream, "a stream is copied from: nothing is removed from it")
	note(r.mover.Site.WillDeclare != "", fmt.Sprintf("the parking queue %q does not exist, and will be created", req.Target.Queue))
	note(req.Action == Discard, "a copy of each message is kept in the journal, for undo")
	note(req.Action == Undo, fmt.Sprintf("the messages go to the tail of %q", req.Target.Queue))
	note(req.Rotate, "--rotate puts skipped messages back at the tail: arrivals or an interruption change the order, and a TTL starts again")
	note(req.Shared, "--shared competes with other hosts for the queue: this one moves what it gets, the order is not kept, and each host has its own journal")
	note(req.Target.Profile != "", fmt.Sprintf("the target is on profile %q: %s", req.Target.Profile, r.destination.Settings.URLs()[0]))
	if look.queue == nil {
		return notes
	}
	runs, _ := r.app.journals.List()
	for _, s := range runs {
		interrupted := !s.Running && !s.End.Finished && (s.End.At.IsZero() || s.End.Lost)
		note(interrupted && s.Source == req.Source.Name && same(s.Broker, r.broker),
			fmt.Sprintf("run %s on this queue was interrupted, and only it knows what it has sent; to avoid duplicates, first run: acemq-tui resume %[1]s", s.Run))
	}
	return notes
}

// Start runs the plan. Cancelling ctx stops the run once what is in flight has settled.
func (p *Plan) Start(ctx context.Context) (*Run, error) {
	if p.Request.Shared { // The other hosts are to have their part of what was previewed.
		if err := p.look.Release(); err != nil {
			return nil, err
		}
	}
	return p.app.start(ctx, p.Request, p, nil)
}

// Gap is a *PartialError if the selection may lie among messages that the plan has not seen.
func (p *Plan) Gap() error {
	if gap := p.unseen(); gap != nil {
		return &PartialError{fmt.Errorf("%s: %w", p.Source, gap)}
	}
	return nil
}

func (p *Plan) unseen() error {
	if p.satisfied || p.Request.Rotate || p.Request.Shared {
		return nil
	}
	return p.gap()
}

// Close releases what App.Plan took. A plan made from a Look leaves that as it is.
func (p *Plan) Close() error {
	if !p.ownsLook {
		return nil
	}
	return p.look.Close()
}
