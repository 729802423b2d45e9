package run

import (
	"reflect"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/message"
)

// outdone has the messages that earlier runs have superseded and left in a source, and whose siblings they have sent.
// Without it, each time that the same command was run it would send one more copy of every message.
type outdone struct {
	// runs has the run for each twin, and claimed counts those that have been met.
	runs    map[message.ID][]string
	claimed map[message.ID]int
}

// afresh is for another pass over the source.
func (o outdone) afresh() outdone { return outdone{o.runs, map[message.ID]int{}} }

// claim returns the run that has superseded a message, or "".
func (o outdone) claim(id message.ID) string {
	if len(o.runs[id]) <= o.claimed[id] {
		return ""
	}
	o.claimed[id]++
	return o.runs[id][o.claimed[id]-1]
}

func (j *job) recallSuperseded(l *look.Look) error {
	if j.request.Action != plan.Replay {
		return nil
	}
	runs, err := j.Journals.Runs(journal.SupersedingIn(j.broker, l.Source.String()))
	if err != nil {
		return err
	}
	j.outdone = outdone{runs: map[message.ID][]string{}}.afresh()
	for _, s := range runs {
		if s.Run == j.mover.Run || s.Parts > 0 || s.End.Discarded >= s.Superseded {
			continue
		}
		record, err := j.readRecord(s.Run)
		if err != nil {
			return err
		}
		if record.Request.Lineup == nil || !reflect.DeepEqual(record.Request.Target, j.request.Target) {
			continue
		}
		siblings := j.siblingsOf(s.Run)
		for _, m := range record.Request.Lineup.Superseded {
			if m.By == nil {
				continue // A yet earlier run has it.
			}
			isSent, _, err := siblings.fateOf(*m.By)
			if err != nil {
				return err
			}
			if isSent {
				j.outdone.runs[m.ID] = append(j.outdone.runs[m.ID], journal.WholeOf(s.Run))
			}
		}
	}
	return nil
}
