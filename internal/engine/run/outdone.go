package run

import (
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// outdone has the messages that earlier runs have superseded, and whose siblings they have sent. They are known by their
// ids, wherever a park or an undo has put them since. Without it, each time that the same command was run it would send
// one more copy of every message.
type outdone struct {
	// siblings has one for each twin, and claimed counts the twins that have been met.
	siblings map[message.ID][]sentSibling
	claimed  map[message.ID]int
}

type sentSibling struct {
	run string
	to  replay.Destination
}

// afresh is for another pass over the source. A lineup, which may be nil, has claimed those that it knows to be outdone.
// Any more have been since it was made, as happens to a saved plan.
func (o outdone) afresh(lineup *plan.Lineup) outdone {
	o.claimed = map[message.ID]int{}
	if lineup != nil {
		for _, m := range lineup.Superseded {
			if m.By == nil {
				o.claimed[m.ID]++
			}
		}
	}
	return o
}

func (o outdone) has(id message.ID) bool { return len(o.siblings[id]) > 0 }

// claim returns the run that has sent a message's sibling to where the message would go, or "".
func (o outdone) claim(id message.ID, to replay.Destination) string {
	there := slices.DeleteFunc(slices.Clone(o.siblings[id]), func(s sentSibling) bool { return !s.to.Overlaps(to) })
	if len(there) <= o.claimed[id] {
		return ""
	}
	o.claimed[id]++
	return there[o.claimed[id]-1].run
}

func (j *job) recallSuperseded() error {
	if j.request.Action != plan.Replay {
		return nil
	}
	runs, err := j.Journals.Runs(journal.Superseding().On(j.broker))
	if err != nil {
		return err
	}
	j.outdone = outdone{siblings: map[message.ID][]sentSibling{}}.afresh(j.request.Lineup)
	for _, s := range runs {
		if journal.WholeOf(s.Run) == journal.WholeOf(j.mover.Run) || s.Parts > 0 {
			continue
		}
		if s.End.Discarded >= s.Superseded && !s.Bystanders {
			if undos, err := j.Journals.Runs(journal.UndosOf(s.Run)); err != nil {
				return err
			} else if len(undos) == 0 {
				continue
			}
		}
		if err := j.addOutdone(s.Run); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) addOutdone(run string) error {
	record, err := j.readRecord(run)
	if err != nil || record.Request.Lineup == nil || record.Request.Target.Profile != j.request.Target.Profile {
		return err
	}
	lineup, siblings := record.Request.Lineup, j.siblingsOf(run)
	for _, m := range slices.Concat(lineup.Superseded, lineup.Bystanders) {
		if m.By == nil {
			continue // A yet earlier run has it.
		}
		isSent, _, err := siblings.fateOf(*m.By)
		if err != nil {
			return err
		}
		if isSent {
			j.outdone.siblings[m.ID] = append(j.outdone.siblings[m.ID], sentSibling{journal.WholeOf(run), m.To})
		}
	}
	return nil
}
