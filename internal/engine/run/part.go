package run

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
)

// Part is one queue's result in a run over many. Its Run is empty if it has no journal.
type Part struct {
	source.Place
	Result
	// Next is what would take this queue further.
	Next Next `json:"-"`
}

// Troubled reports whether anything is left to do or to explain in the queue.
func (p Part) Troubled() bool { return !p.Finished || p.Stayed > 0 || p.Error != "" }

// Enrolment is one queue's share of a run over many.
type Enrolment struct {
	ID      string
	Request plan.Request
	// Began is when the whole run did. What has failed since then is no business of the part's.
	Began time.Time
	// Depth is how many messages the queue had then. A request that lists its messages needs none.
	Depth int
}

// Enrol writes a part's journal and takes nothing. When the part has its turn, Resume runs it, and so
// keeps it to the messages that were there when the whole run began, however long it has waited.
func (rn *Runner) Enrol(ctx context.Context, e Enrolment) error {
	j, err := rn.prepare(ctx, e.Request)
	if err != nil {
		return err
	}
	request, from := j.request, j.request.Source
	if request.Undoes != "" {
		lock, err := rn.Journals.LockRun(request.Undoes)
		if err != nil {
			return err
		}
		defer lock.Close()
		if err := rn.refuseSecondUndo(request); err != nil {
			return err
		}
	}
	listed, size := request.Select.Exact != nil, request.Size()
	if from.Name != "" && !from.Stream && (!listed || size > 0) {
		// The management API may have died with its node by the part's turn. Whatever goes wrong here, that
		// turn will meet too, and report.
		if facts, err := rn.Looks.Holder.Learn(ctx, from.Name, from.Assume); err == nil {
			request.Source.Assume = facts.Statement()
		}
	}
	encoded, err := json.Marshal(request)
	if err != nil {
		return err
	}
	var depth topology.Fact[int]
	if !listed {
		depth = topology.Known(e.Depth)
	}
	err = rn.Journals.Enrol(journal.Header{
		Run: e.ID, Started: e.Began, Action: string(request.Action), Operator: rn.Operator, Broker: j.broker, Source: from.String(),
		Undoes: request.Undoes, Reads: from.Run, Copies: from.Name == "" || from.Stream, Exact: listed,
	}, encoded, depth, journal.End{Finished: listed && size == 0, Matched: size, Stayed: size})
	if err != nil {
		return fmt.Errorf("nothing was changed, because %w", err)
	}
	return nil
}
