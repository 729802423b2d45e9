// Package ledger counts messages by their message_id, identical twins included, and tells whether any was lost or has
// a duplicate that no run listed. It judges the fault tests on real brokers and those in the simulator alike.
package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
)

// Window is the most messages that one fault may leave in doubt.
const Window = 1000

// Ledger counts messages by message_id.
type Ledger map[string]int

// Of counts each id once for each time that it is given.
func Of(ids []string) Ledger { return Ledger{}.Add(ids...) }

// Add counts the ids, and returns l.
func (l Ledger) Add(ids ...string) Ledger {
	for _, id := range ids {
		l[id]++
	}
	return l
}

// Total is the number of messages.
func (l Ledger) Total() (n int) {
	for _, count := range l {
		n += count
	}
	return n
}

// Without returns the messages of l that are not in part.
func (l Ledger) Without(part Ledger) Ledger {
	rest := Ledger{}
	for id, n := range l {
		if n > part[id] {
			rest[id] = n - part[id]
		}
	}
	return rest
}

func (l Ledger) String() string {
	text, _ := json.Marshal(l) // A map of numbers always can be.
	return string(text)
}

// Reckoning holds what runs said against what the queues have.
type Reckoning struct {
	Faults, Messages, InDoubt, Duplicates int
	// doubts has an entry for each further duplicate that is allowed.
	doubts Ledger
}

// Reckon starts with the messages that the runs list as in doubt. It is an error if they are more than the faults allow.
func Reckon(faults int, inDoubt Ledger) (*Reckoning, error) {
	r := &Reckoning{Faults: faults, InDoubt: inDoubt.Total(), doubts: inDoubt}
	if r.InDoubt > faults*Window {
		return r, fmt.Errorf("%d in doubt after %d faults", r.InDoubt, faults)
	}
	return r, nil
}

// Check returns an error if a wanted message is missing, or an extra one was not listed. Each listing excuses one
// duplicate, over all checks.
func (r *Reckoning) Check(where string, got, want Ledger) (err error) {
	if lost := want.Without(got); len(lost) > 0 {
		err = fmt.Errorf("%s lacks %d messages: %.300s", where, lost.Total(), lost)
	}
	extra := got.Without(want)
	if unlisted := extra.Without(r.doubts); len(unlisted) > 0 {
		err = errors.Join(err, fmt.Errorf("%s has %d extra messages that were not listed as in doubt: %.300s", where, unlisted.Total(), unlisted))
	}
	r.doubts = r.doubts.Without(extra)
	r.Duplicates += extra.Total()
	r.Messages += want.Total()
	return err
}

func (r *Reckoning) String() string {
	return fmt.Sprintf("reckoned: faults %d, messages %d, in doubt %d, duplicates %d", r.Faults, r.Messages, r.InDoubt, r.Duplicates)
}

// Copies are the messages that the operators have on disk.
type Copies struct {
	// Rescued are those that a look saved, and that their queue then dropped.
	Rescued Ledger
	// Sole are the originals of runs after which there may rightly be no other copy: discards, and moves to a
	// target that has expired them or has vanished.
	Sole Ledger
	// Sent are the originals of all other runs.
	Sent Ledger
}

// Owed returns the messages that the queues and their consumers must have, given those that they do have. A copy on disk
// makes up for a missing message only if it was rescued or is a sole one. An original that was sent counts only as a
// twin of a message that is accounted for, since a resume may take the one for the other.
func (c Copies) Owed(born, live Ledger) Ledger {
	owed := Ledger{}
	for id, count := range born {
		missing := max(count-live[id], 0)
		asTwin := min(c.Sent[id], cmp.Or(live[id], c.Rescued[id]))
		owed[id] = count - min(missing, c.Rescued[id]+c.Sole[id]+asTwin)
	}
	return owed
}
