package run

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// listAll gives a journal to each part that has none. One that fails is tried again by the next resume.
// fresh means that the run has only just begun, so that what is in the queues is still what it is for.
func (r *Run) listAll(ctx context.Context, fresh bool) {
	var due []*part
	var planned []plan.Part
	for _, p := range r.parts {
		if !p.hasJournal() && !p.Skipped && p.err == nil {
			due = append(due, p)
			planned = append(planned, p.Part)
		}
	}
	r.set(func() { r.unlisted = len(due) })
	limited := r.order.Request.Select.Limit > 0
	b, claims := r.runner.budgetFor(ctx, planned, limited), claimsOf(planned)
	// A run that is told to go slowly would gain nothing by keeping its queues from other clients.
	if pace := r.order.Request.Pace; fresh && b.queues > 1 && r.order.Plan == nil && pace.Rate == 0 && pace.Canary+pace.MaxTargetDepth == 0 {
		r.waiting.makeRoom(b, claims)
		b.aside = r.waiting.held
	}
	r.runner.takeTurns(ctx, b, planned, claims, func(i int) {
		p, left, known := due[i], 0, true
		if limited && p.Request == nil {
			left, known = restOfLimit(r.order.Request.Select.Limit, r.parts)
		}
		var err error
		if known {
			err = r.patiently(ctx, func() error { return r.list(ctx, p, left, fresh) })
		}
		r.set(func() {
			p.err = err
			r.unlisted--
		})
	})
}

// restOfLimit is what the listed parts leave of a limit for the next one.
//
// A queue that could not be listed has been given as much as it might select. Say that the limit is 50,
// and that a deep queue has got all 50 but turns out to have 40. The other 10 are then the next queue's,
// so that one must wait. If the deep queue has had its turn and is still unfinished, the others go on
// with whatever it could not need.
func restOfLimit(limit int, parts []*part) (left int, known bool) {
	left = limit
	var mayGrow bool
	for _, p := range parts {
		switch {
		case !p.hasJournal():
		case p.limit == 0:
			left -= p.size
		case p.isOver():
			left -= p.result.Matched
		case p.isWaiting():
			return 0, false
		default:
			left -= p.limit
			mayGrow = true
		}
	}
	return left, left > 0 || !mayGrow
}

// list writes a part's journal, which fixes the messages that are the run's, however long the part then waits for
// its turn. A plan has chosen them already. Without one they are read now, or where that cannot be done, counted.
// left is what remains of the run's limit, if any.
func (r *Run) list(ctx context.Context, p *part, left int, fresh bool) (err error) {
	runner, err := r.runner.In(p.Vhost)
	if err != nil {
		return err
	}
	own, depth := r.order.Request.For(p.Part), p.Depth
	limited := p.Request == nil && own.Select.Limit > 0
	if limited {
		own.Select.Limit = left
	}
	var statement string
	switch {
	case p.Request != nil:
	case limited && left <= 0:
		own.Select, own.Shared = replay.Selection{Exact: map[message.ID]int{}}, false
	case fresh && !own.Shared:
		depth, statement, err = r.narrow(ctx, runner, p, &own)
		defer func() {
			if err != nil {
				r.waiting.release(only(p))
			}
		}()
	default:
		// A list that was made now would have later arrivals in it, so the depth from the start must do.
		own.Source, err = pin(ctx, runner, own)
		if limited {
			own.Select.Limit = min(left, max(p.Depth, 1))
		}
	}
	if err == nil {
		err = r.writePart(ctx, runner, p.id, own, depth, statement)
	}
	if err != nil {
		return err
	}
	return r.reload(p)
}

// narrow reads a queue, narrows its request to the ids of the selected messages, and returns the depth and the facts that it found.
// It keeps no verdict: as in any run without a plan, each message is decided when it is met. If not all of the queue
// could be read, the request keeps its selection. Otherwise the look waits for the queue's turn, if there is room.
func (r *Run) narrow(ctx context.Context, runner *Runner, p *part, own *plan.Request) (depth int, statement string, err error) {
	request := *own
	request.Edits.Transform = "" // The command is to run once for each message.
	j, err := runner.prepare(ctx, request, r.listing)
	if err != nil {
		return 0, "", err
	}
	found, l, err := j.previewSource(ctx)
	if err != nil {
		return 0, "", err
	}
	whole, status := !found.IsSample() && found.Unseen() == nil, l.Status()
	// Only such a look may wait, since a kill would leave no chance to renew its messages.
	p.isFarFromLimit = status.Limit == 0 || status.LooksLeft > status.Limit/2
	if !whole || !p.isFarFromLimit || !found.Request().HasWork() || !r.waiting.keep(p, l) {
		if err := l.Close(); err != nil {
			return 0, "", err
		}
	}
	if l.Lease != nil {
		statement = l.Lease.Facts().Statement()
	}
	summary := found.Summary()
	own.Source, depth = found.Request().Source, summary.Total+summary.Elsewhere
	switch {
	case whole:
		own.Select, own.Rotate = found.Request().Select, false
		// A message that would stay now may move at its turn, to a target that has not been seen.
		if summary.Staying == 0 && own.Edits.Transform == "" {
			own.Reaches = found.Reaches()
		}
		r.set(func() { p.listed = &listing{summary.Coverage, summary.Misses} })
		if status.Ended {
			p.Bytes = status.Bytes // The statistics may have had none.
		}
	case own.Select.Limit > 0:
		own.Select.Limit = min(own.Select.Limit, max(summary.Matched+depth-summary.Scanned, 1))
	}
	for _, note := range found.RunNotes() {
		if summary.Matched > 0 {
			r.shared.warn(runner, note)
		}
	}
	return depth, statement, nil
}

// writePart writes a part's journal, and takes nothing. A request that lists no ids is bound to the queue's depth.
// statement has the queue's facts, if they have just been learnt.
func (r *Run) writePart(ctx context.Context, runner *Runner, id string, request plan.Request, depth int, statement string) error {
	j, err := runner.prepare(ctx, request, r.listing)
	if err != nil {
		return err
	}
	request = j.request
	listed, size := request.Select.Exact != nil, request.Size()
	if from := request.Source; !from.IsCopied() && (!listed || request.HasWork()) {
		// The management API may have died with its node by the part's turn. Whatever goes wrong here, that
		// turn will meet too, and report.
		if statement != "" {
			request.Source.Assume = statement
		} else if facts, err := runner.Looks.Holder.Learn(ctx, from.Name, from.Assume); err == nil {
			request.Source.Assume = facts.Statement()
		}
	}
	encoded, err := json.Marshal(request)
	if err != nil {
		return err
	}
	var bound topology.Fact[int]
	if !listed {
		bound = topology.Known(depth)
	}
	header := runner.header(request, j.broker)
	header.Run, header.Started, header.Record = id, r.began, j.team.Stamp(ctx)
	return runner.onlyOnce(ctx, j.team, request, j.broker, func() error {
		if err := runner.Journals.CreatePart(header, encoded, bound, journal.End{Finished: listed && !request.HasWork(), Matched: size + header.Superseded, Stayed: size}); err != nil {
			return fmt.Errorf("nothing was changed, because %w", err)
		}
		j.team.Push(ctx, id)
		return nil
	})
}

// pin applies the guards to a source without taking anything, and fixes its range if it is a stream.
func pin(ctx context.Context, runner *Runner, request plan.Request) (source.Source, error) {
	l, err := runner.Looks.OpenToChange(ctx, request.Source, look.Purpose{Shared: request.Shared, Allow: request.Allowed()})
	if err != nil {
		return source.Source{}, err
	}
	return l.Source, l.Close()
}
