package app

import (
	"context"
	"encoding/json"

	"github.com/acemq/acemq-tui/internal/engine/journal"
)

// beginRecord starts the journal of a change that is not a run of messages.
func (a *App) beginRecord(ctx context.Context, req Request, command string) (*journal.Writer, error) {
	destination, err := a.destination(req.Target)
	if err != nil {
		return nil, err
	}
	here, err := destination.Identity(ctx)
	if err != nil {
		return nil, err
	}
	request, err := json.Marshal(req)
	if err != nil {
		return nil, err
	}
	return a.journals.Create(journal.Header{
		Action: string(req.Action), Operator: a.runner.Operator, Broker: here, Source: req.Source.Name, Undoes: req.Undoes, Command: command,
	}, request)
}

// runID is the id under which the history lists a record.
func runID(record *journal.Writer) (id string) {
	record.Read(func(s *journal.State) { id = s.Run })
	return id
}

// endOf is the last line in the record of a change that is one step. One that has failed is closed as
// abandoned, since it leaves nothing for a resume to go on with.
func endOf(failure error) journal.End {
	if failure == nil {
		return journal.End{Finished: true}
	}
	return journal.End{Finished: true, Abandoned: true, Error: failure.Error()}
}
