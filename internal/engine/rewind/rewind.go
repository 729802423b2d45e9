// Package rewind moves a stream consumer to another place, by setting the offsets that it has stored
// in a stream or in each partition of a super stream.
//
// A stored offset is that of the last message that the consumer has dealt with, and the consumer goes
// on with the next. So to have it start at a message, the offset before that message's is stored.
package rewind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/text/suggest"
	"github.com/acemq/acemq-tui/streams"
)

// mostCounted is how many offsets of a partition are read to count the messages among them.
const mostCounted = 200_000

// Rewinding is what setting a consumer's offsets would do.
type Rewinding struct {
	Stream   string `json:"stream"`
	Consumer string `json:"consumer"`
	Moves    []Move `json:"partitions"`
	// Effect sums that of the moves.
	Effect
	Notes []string `json:"notes"`
	// Obstacle says why the plan would be refused now, if it would.
	Obstacle remedy.Sentence `json:"obstacle,omitzero"`
	// Undoes is the run whose change the plan takes back, if any.
	Undoes string `json:"undoes,omitempty"`

	When    When       `json:"-"`
	Allowed hazard.Set `json:"-"`
	// NeedsClient means that the plan cannot be carried out until its When names the consumer's client.
	NeedsClient bool `json:"-"`
}

// Move is the change in one stream or partition.
type Move struct {
	plan.OffsetChange
	Effect
}

// Effect is what a change means for the consumer.
type Effect struct {
	ReadAgain int64 `json:"read_again"`
	Skipped   int64 `json:"skipped"`
	// AtMost means that offsets were counted, and not each of them need be a message.
	AtMost bool `json:"at_most,omitempty"`
}

func (e Effect) String() string {
	var parts []string
	count := func(n int64) string {
		if e.AtMost {
			return "up to " + text.Count(int(n), "message")
		}
		return text.Count(int(n), "message")
	}
	if e.ReadAgain > 0 {
		parts = append(parts, count(e.ReadAgain)+" will be read again")
	}
	if e.Skipped > 0 {
		parts = append(parts, count(e.Skipped)+" will be skipped")
	}
	if len(parts) == 0 {
		return "no message will be read again or skipped"
	}
	return strings.Join(parts, ", and ")
}

// Outcome words the effect. Where a consumer has stored no offset, only its own code knows where it
// would have started, so nothing can be counted there.
func (p *Rewinding) Outcome() string {
	const unknown = "what it reads again or skips is unknown"
	switch {
	case !p.Undoable():
		return "it has stored no offset yet, so " + unknown
	case slices.ContainsFunc(p.Moves, Move.isFirst):
		return p.String() + " where it has stored an offset; elsewhere " + unknown
	}
	return p.String()
}

// Undoable reports whether there is any old offset to put back.
func (p *Rewinding) Undoable() bool {
	return slices.ContainsFunc(p.Moves, func(m Move) bool { return !m.isFirst() })
}

func (m Move) isFirst() bool { return m.Previous == nil }

// Changes are the moves as a journal records them.
func (p *Rewinding) Changes() (changes []plan.OffsetChange) {
	for _, move := range p.Moves {
		changes = append(changes, move.OffsetChange)
	}
	return changes
}

// Done says what the plan has done, once it is applied.
func (p *Rewinding) Done() string {
	if len(p.Moves) == 1 {
		return fmt.Sprintf("Stored offset %d for %s in %s", p.Moves[0].Offset, p.Consumer, p.Moves[0].Stream)
	}
	return fmt.Sprintf("Stored an offset for %s in %d partitions of %s", p.Consumer, len(p.Moves), p.Stream)
}

// Prepare works out the offsets, and changes nothing. Unless that is allowed, it refuses a name that looks
// like a slip for that of another consumer.
func Prepare(ctx context.Context, c *streams.Client, stream, consumer string, when When, allowed hazard.Set) (*Rewinding, error) {
	info, err := c.Info(ctx, stream)
	if err != nil {
		return nil, err
	}
	stored, err := c.Offsets(ctx, stream)
	if err != nil {
		return nil, err
	}
	if err := checkName(consumer, stored); err != nil && !allowed.Has(hazard.NewConsumer) {
		return nil, err
	}
	offsets, notes, err := when.offsets(ctx, c, info)
	if err != nil {
		return nil, err
	}
	p := &Rewinding{Stream: stream, Consumer: consumer, Notes: append([]string{}, notes...), When: when, Allowed: allowed}
	for _, partition := range info.Partitions {
		offset, moves := offsets[partition.Name]
		if !moves {
			continue
		}
		move := Move{OffsetChange: plan.OffsetChange{
			Stream: partition.Name, Consumer: consumer, Previous: find(stored, partition.Name, consumer), Offset: p.suit(offset, partition), Mark: partition.Mark(),
		}}
		if move.Effect, err = measure(ctx, c, partition, move.OffsetChange); err != nil {
			return nil, err
		}
		p.add(move)
	}
	p.warn()
	p.Obstacle = remedy.Of(cmp.Or(p.checkClient(), p.checkStopped(ctx, c, false)))
	return p, ctx.Err()
}

// suit returns the offset to store in place of the one that is meant, and notes what the difference costs.
func (p *Rewinding) suit(meant int64, in streams.Partition) int64 {
	if p.When.restores || !streams.IsDisputed(meant) {
		return meant
	}
	p.NeedsClient = p.When.Client == ""
	stored := p.When.Client.Nearest(meant)
	if stored > meant && !in.Empty && in.First == 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("no stored offset makes the %s client read offset 0 of %q, so it will miss that one message", p.When.Client, in.Name))
	}
	return stored
}

// PrepareUndo plans to put back the offsets that a run replaced.
func PrepareUndo(ctx context.Context, c *streams.Client, run, stream string, done []plan.OffsetChange, allowed hazard.Set) (*Rewinding, error) {
	if err := checkSameStreams(ctx, c, done); err != nil {
		return nil, err
	}
	previous, notes := map[string]int64{}, []string{}
	for _, change := range done {
		if change.Previous == nil {
			notes = append(notes, fmt.Sprintf("%q had no offset in %q before, and the broker cannot delete one, so that stays", change.Consumer, change.Stream))
		} else {
			previous[change.Stream] = *change.Previous
		}
	}
	if len(previous) == 0 {
		return nil, problem.Refusef("run %s stored the first offset of %q, and the broker cannot delete one: set another with %s", run, done[0].Consumer,
			remedy.Command("stream", "offsets", stream).With(remedy.Set, done[0].Consumer+"=WHEN"))
	}
	p, err := Prepare(ctx, c, stream, done[0].Consumer, When{each: previous, restores: true}, allowed)
	if err != nil {
		return nil, err
	}
	p.Undoes = run
	p.Notes = append(p.Notes, notes...)
	return p, nil
}

func checkSameStreams(ctx context.Context, c *streams.Client, changes []plan.OffsetChange) error {
	var marked streams.Extent
	for _, change := range changes {
		if change.Mark != nil {
			marked.Marks = append(marked.Marks, *change.Mark)
		}
	}
	return c.Verify(ctx, marked)
}

// checkName matters because the broker stores an offset under any name, and can never delete it.
func checkName(consumer string, stored []streams.StoredOffset) error {
	var names []string
	for _, o := range stored {
		names = append(names, o.Consumer)
	}
	if meant, isNear := suggest.Closest(consumer, names); isNear && !slices.Contains(names, consumer) {
		return problem.Refusef("no consumer named %q has stored an offset here: did you mean %q? If it is a new consumer, %s", consumer, meant, hazard.NewConsumer.Accept())
	}
	return nil
}

func find(stored []streams.StoredOffset, stream, consumer string) *int64 {
	for _, o := range stored {
		if o.Stream == stream && o.Consumer == consumer {
			return &o.Offset
		}
	}
	return nil
}

func (p *Rewinding) add(move Move) {
	p.Moves = append(p.Moves, move)
	p.ReadAgain += move.ReadAgain
	p.Skipped += move.Skipped
	p.AtMost = p.AtMost || move.AtMost
}

// measure counts the messages between the two offsets.
func measure(ctx context.Context, c *streams.Client, in streams.Partition, change plan.OffsetChange) (e Effect, err error) {
	if change.Previous == nil {
		return e, nil
	}
	from, to := min(*change.Previous, change.Offset), max(*change.Previous, change.Offset)
	between := streams.Extent{Spans: []streams.Span{{Stream: in.Name, First: max(from+1, in.First), Last: min(to, in.Last)}}}
	n := between.Size()
	e.AtMost = n > mostCounted
	if !e.AtMost {
		n, err = count(ctx, c.Read(between))
	}
	if change.Offset < *change.Previous {
		e.ReadAgain = n
	} else {
		e.Skipped = n
	}
	return e, err
}

func count(ctx context.Context, r *streams.Reader) (n int64, _ error) {
	defer r.Close()
	for {
		_, err := r.Next(ctx)
		switch fault, unreadable := errors.AsType[*streams.UnreadableError](err); {
		case errors.Is(err, io.EOF):
			return n, nil
		case err == nil, unreadable && fault.Removed == 0: // The consumer may be able to read it.
			n++
		case !unreadable:
			return 0, err
		}
	}
}

func (p *Rewinding) warn() {
	if slices.ContainsFunc(p.Moves, Move.isFirst) {
		p.Notes = append(p.Notes, "where the consumer has stored no offset yet, this cannot be undone: the broker cannot delete one")
	}
	if p.When.Client == streams.Java && slices.ContainsFunc(p.Moves, func(m Move) bool { return m.Offset < 0 }) {
		p.Notes = append(p.Notes, "after -1, the Java client does not store its offset on a flush or a close. Let it run until it has stored one by count")
	}
}
