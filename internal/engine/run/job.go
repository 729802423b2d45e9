package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/cluster/vhost"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/team"
	"github.com/acemq/acemq-tui/internal/format/schema"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// job is a request whose target has been checked. A preview and a run are made of the same job and
// ask it the same questions, which is why what was previewed is what runs.
type job struct {
	*Runner
	shared      *shared
	request     plan.Request
	destination *vhost.Client
	// broker is where the source is, or for a file where the target is.
	broker journal.Broker
	// team is the record of that vhost.
	team  *team.Record
	mover *replay.Mover
	// strategy is set once the source is open, since only then is it known what that is.
	strategy strategy
	outdone  outdone
	// keys has those of the lineup's messages. stuck has the keys of which a message has stayed, in this pass over the source.
	keys  map[message.ID]int
	stuck map[int]bool
	// sendsByName means that a preview has met a message that would go through the default exchange.
	sendsByName bool
}

// Check finds the mistakes in a request that need no broker.
func (rn *Runner) Check(request plan.Request) error {
	_, err := rn.editor(&request)
	return err
}

// editor completes a request and returns its editor, or nil.
func (rn *Runner) editor(request *plan.Request) (*edit.Editor, error) {
	if err := request.Complete(); err != nil || request.Edits.IsZero() {
		return nil, err
	}
	editor, err := edit.New(request.Edits, rn.Reader.Decoder)
	if err != nil {
		return nil, problem.Usage(err)
	}
	return editor, nil
}

// prepare checks a request and its target. It takes nothing and writes nothing.
func (rn *Runner) prepare(ctx context.Context, request plan.Request, shared *shared) (*job, error) {
	editor, err := rn.editor(&request)
	if err != nil {
		return nil, err
	}
	j := &job{Runner: rn, shared: shared, request: request, keys: request.Lineup.Keys(), stuck: shared.stuck}
	if j.stuck == nil {
		j.stuck = map[int]bool{}
	}
	if j.destination, err = rn.Destination(request.Target); err != nil {
		return nil, err
	}
	holdsAndSends := !request.Source.IsCopied() && request.Action != plan.Discard
	if holdsAndSends && j.destination == rn.Vhost {
		if err := rn.Vhost.CheckChannels(ctx, true); err != nil {
			return nil, fmt.Errorf("%s %s: %w", request.Action, request.Source, err)
		}
	}
	var required *schema.Schema
	if request.Schema != nil {
		if required, err = request.Schema.Compile(); err != nil {
			return nil, err
		}
	}
	site, err := j.locate(ctx)
	if err != nil {
		return nil, err
	}
	conventions := rn.Reader.Conventions
	if request.Rule != "" {
		conventions = conventions.StampingFirstFailure()
	}
	j.mover, err = replay.NewMover(ctx, replay.Orders{
		Mode: request.Mode(), Site: site, Target: request.Target, From: request.Source.Name, Conventions: conventions,
		KeepDeaths: request.KeepDeaths, Allowed: request.Allowed(), Editor: editor, Patches: request.Patches, Schema: required,
		Parks: request.Action == plan.Park, Restores: request.Action == plan.Undo, Canary: request.Pace.Canary > 0,
		InOrder: request.Ordering.OrderBy+request.Ordering.Key != "", EditorAfter: j.editorAfter(), Caught: request.Source.Catch > 0,
	})
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", request.Action, request.Source, err)
	}
	return j, nil
}

// locate finds out which brokers are involved, and describes the destination to the mover.
func (j *job) locate(ctx context.Context) (replay.Site, error) {
	queue, target := j.request.Source.Name, j.request.Target.Queue
	to, err := j.destination.Identity(ctx)
	if err != nil {
		return replay.Site{}, err
	}
	j.broker, j.team = to, j.destination.Team
	if queue != "" {
		j.team = j.Vhost.Team
		if j.broker, err = j.Vhost.Identity(ctx); err != nil {
			return replay.Site{}, err
		}
	}
	j.team.Sync(ctx)
	site := j.shared.site(ctx, j.destination)
	site.Patience = j.Timeout
	if j.broker.Is(to) {
		site.Source = queue
	}
	if j.request.Action == plan.Park && target == convention.ParkingQueue(queue) {
		if _, err := j.Vhost.Depth(ctx, target); errors.Is(err, broker.ErrNotFound) {
			site.WillDeclare = target
		}
	}
	return site, nil
}

// open opens the source, less the part of a stream that has been copied. Close the look.
func (j *job) open(ctx context.Context, copied journal.Copied) (*look.Look, error) {
	purpose := look.Purpose{Shared: j.request.Shared, Allow: j.request.Allowed(), SkipUnreadable: j.request.Allowed().Has(hazard.Unreadable), Copied: copied}
	purpose.Sought = j.request.Select
	l, err := j.Looks.OpenToChange(ctx, j.request.Source, purpose)
	if err != nil {
		return nil, err
	}
	if err := j.adopt(l); err != nil {
		_ = l.Close() // It has taken nothing.
		return nil, err
	}
	return l, nil
}

// adopt checks the request against what the source turned out to be.
func (j *job) adopt(l *look.Look) (err error) {
	if err := cmp.Or(j.refuseMasked(l), j.refuseVanished(), j.recallRepeats(l)); err != nil {
		return err
	}
	if l.Lease == nil && j.request.Ordering.DiscardSuperseded {
		return problem.Usagef("%s is a %s, from which nothing can be removed: %s", l.Source, l.Type, remedy.LeaveOut(remedy.DiscardSuperseded))
	}
	if l.Lease != nil {
		j.mover.ReadsFrom(l.Lease.Facts().Queue, parkingArguments(l.Lease.Facts()).Text("x-queue-type"))
	}
	j.strategy, err = chooseStrategy(j.request, l.Lease != nil, l.Type, l.Queue)
	return err
}

// decide is the decision on a selected message. The plan's verdict comes first, so nothing that has
// changed since can make a message move that was shown as staying.
func (j *job) decide(ctx context.Context, verdicts *plan.Verdicts, l *letter.Letter) (step replay.Step, byPlan bool, err error) {
	key := j.keys[l.ID()]
	if stay, forbidden := verdicts.Forbids(l.ID()); forbidden {
		j.stuck[key] = key != 0
		return replay.Step{Stay: &stay}, true, nil
	}
	step, err = j.inSequence(key, func() (replay.Step, error) { return j.move(ctx, l) })
	if err == nil && step.Stay == nil {
		verdicts.Moves(l.ID())
	}
	return step, false, err
}

// editAhead starts the transform of a selected message, unless decide is not going to ask for it.
func (j *job) editAhead(ctx context.Context, verdicts *plan.Verdicts, l *letter.Letter) {
	if _, forbidden := verdicts.Forbids(l.ID()); !forbidden && !j.stuck[j.keys[l.ID()]] && j.whyLive(l) == "" {
		j.mover.EditAhead(ctx, l)
	}
}

// inSequence has a message stay if an older one of its key has, and otherwise asks move. The pipeline sees to those
// that turn out to stay only on their way.
func (j *job) inSequence(key int, move func() (replay.Step, error)) (replay.Step, error) {
	if j.stuck[key] {
		return replay.Step{Stay: replay.Overtaking()}, nil
	}
	step, err := move()
	if step.Stay == nil {
		step.Key = key
	} else if key != 0 {
		j.stuck[key] = true
	}
	return step, err
}

func (j *job) move(ctx context.Context, l *letter.Letter) (replay.Step, error) {
	if why := j.whyLive(l); why != "" {
		refusal := hazard.Refuse(hazard.LiveQueue, "%s: name the queue by itself to take them", why)
		return replay.Step{Stay: replay.ObstacleOf(refusal)}, nil
	}
	if j.outdone.has(l.ID()) {
		to, err := j.mover.TargetOf(ctx, l)
		if err != nil {
			return replay.Step{}, err
		}
		if run := j.outdone.claim(l.ID(), to); run != "" {
			refusal := hazard.Refuse(hazard.Duplicate, "run %s has superseded them, and has already sent their siblings", run)
			return replay.Step{Stay: replay.ObstacleOf(refusal)}, nil
		}
	}
	return j.mover.Move(ctx, l)
}

// whyLive says why a message may be live work, in a queue that the operator has not named, or returns "".
func (j *job) whyLive(l *letter.Letter) string {
	guard := j.request.Source.LiveGuard
	if guard == nil || j.request.Allow.Has(hazard.LiveQueue) {
		return ""
	}
	return guard.Why(l.Content(), l.Failure())
}

// notes are what the operator should know of the run of a request as a whole.
func (j *job) notes(request plan.Request, l *look.Look) (notes []remedy.Sentence) {
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, remedy.Say(format, args...))
		}
	}
	note(l.Type == topology.Stream, "a stream is copied from: nothing is removed from it")
	note(j.mover.Site.WillDeclare != "", "the parking queue %q does not exist, and will be created", request.Target.Queue)
	note(request.Action == plan.Discard, "a copy of each message is kept in the journal, for undo")
	note(request.Action == plan.Undo, "the messages go to the tail of %q", request.Target.Queue)
	note(request.Rotate, "rotating puts skipped messages back at the tail: arrivals or an interruption change the order, a TTL starts again, and what only MQTT 5 carries is dropped")
	note(request.Shared, "a shared run competes with other hosts for the queue: this one moves what it gets, the order is not kept, and each host has its own journal")
	note(request.Target.Profile != "", "the target is on profile %q: %s", request.Target.Profile, j.destination.Settings.URLs()[0])
	// These are only notes. The guards that need the same journals fail if one cannot be read.
	if l.Lease != nil {
		runs, _ := j.Journals.Unfinished(journal.From(j.broker, request.Source.Name))
		for _, s := range runs {
			undos, _ := j.Journals.Runs(journal.UndosOf(s.Run))
			interrupted := !s.Running && !s.End.Finished && (s.End.At.IsZero() || s.End.Lost) && len(undos) == 0
			note(interrupted, "run %s on this queue was interrupted. What it may have sent is listed as in doubt if it is sent again; for the fewest duplicates, first run: %s",
				s.Run, remedy.Command("resume", s.Run))
			note(!interrupted && !s.Running && s.End.FailedAgain > 0 && s.Rule == "" && request.Action == plan.Replay,
				"run %s on this queue has stopped, and what came back from it stands at the tail. To send that first: %s", s.Run, remedy.Command("resume", s.Run))
		}
	}
	if request.SavedAs != "" {
		runs, _ := j.Journals.Runs(journal.AppliesOf(request.SavedAs).On(j.broker))
		for _, s := range runs {
			note(true, "this plan has already been applied, by run %s", s.Run)
		}
	}
	return notes
}

// parkingArguments make a new parking queue as durable as its source, and without a delivery limit
// that each look would spend. A classic queue has none on any broker, so it is the choice in doubt.
func parkingArguments(source hold.Facts) message.Table {
	if unlimited, known := topology.UnlimitedQuorum(source.Version); known && source.Type == topology.Quorum {
		return unlimited
	}
	return message.Table{"x-queue-type": message.String(topology.Classic)}
}
