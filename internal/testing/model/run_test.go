package model

import (
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/reconcile"
	"github.com/acemq/acemq-tui/message"
)

const (
	source = "dlq"
	// window is the most messages in flight at once.
	window = 3
)

// run does what packages run and replay do around the decisions, in the same order.
type run struct {
	*world
	state *journal.State
	kind  reconcile.Kind
	began int
	// selects picks the messages that a Moving or Rotating run takes out.
	selects func(message.ID) bool
	// overtaken means that another run has had the queue since this one began, and twins that the
	// queue had identical messages when it did.
	overtaken, twins bool
}

func (w *world) begin(o *operator, kind reconcile.Kind, depth int) *run {
	for _, other := range w.runs() {
		other.overtaken = true
	}
	w.clock++
	r := &run{world: w, kind: kind, began: w.clock, selects: func(message.ID) bool { return false }}
	r.state = journal.NewState(journal.Header{Run: fmt.Sprint("run", w.clock), Source: source})
	r.state.Apply(&journal.Record{Attempt: &journal.Attempt{Depth: depth}})
	distinct := counts{}
	add(distinct, w.queue.all()...)
	r.twins = len(distinct) < depth
	o.runs = append(o.runs, r)
	w.t.Logf("%s begins, of kind %d, on %d messages", r.state.Run, kind, depth)
	return r
}

// write adds a line to the journal. A kill can come before any line.
func (r *run) write(line journal.Record) {
	r.step()
	r.state.Apply(&line)
}

func (r *run) end() { r.write(journal.Record{End: &journal.End{Finished: true}}) }

func (r *run) sighting(d *delivery) reconcile.Sighting {
	return reconcile.Sighting{
		Ref: journal.Ref{ID: d.id}, Own: d.keptBy == r.state.Run, Later: d.dated && d.born > r.began,
		Redelivered: d.redelivered, PutBack: d.keptBy != "",
	}
}

// first is the first attempt, which takes messages as it goes.
func (r *run) first(l *lease) {
	r.attempt(l, reconcile.Everything(), l.next)
}

func (r *run) resume(l *lease) {
	r.write(journal.Record{Attempt: &journal.Attempt{}})
	taken := l.takeAll()
	observed := reconcile.Observation{Whole: true, Depth: len(taken)}
	for _, d := range taken {
		observed.Sightings = append(observed.Sightings, r.sighting(d))
	}
	past := reconcile.Recall(r.state, r.kind)
	past.Interrupted = true
	verdict := reconcile.Close(past, observed)
	outcome, _ := verdict.Outcome(func(place int) (*message.Message, error) {
		r.believed[taken[place].id]++
		return &message.Message{}, nil
	})
	r.write(journal.Record{Outcome: &outcome})
	for _, place := range verdict.Remove {
		l.acknowledge(taken[place], true)
	}
	r.write(journal.Record{Settled: verdict.Settled()})

	knewSome := len(r.state.Waiting) > 0
	scope := reconcile.Bound(reconcile.Recall(r.state, r.kind), observed.Without(verdict.Remove))
	rest := slices.DeleteFunc(taken, func(d *delivery) bool { return !slices.Contains(l.held, d) })
	moved := r.attempt(l, scope, func() (d *delivery, more bool) {
		if len(rest) == 0 {
			return nil, false
		}
		d, rest = rest[0], rest[1:]
		return d, true
	})
	// A coincidence of counts can mislead a run that knows none of its messages, whose queue another run
	// has changed in the middle, or that cannot tell which of two twins it has acknowledged.
	for _, m := range moved {
		if m.born > r.began && knewSome && !r.overtaken && !r.twins && r.born[m.id] == 1 {
			r.t.Fatalf("%s has moved %s, which arrived after it began", r.state.Run, m.id)
		}
	}
}

// attempt returns the messages that it took out of the queue.
func (r *run) attempt(l *lease, scope *reconcile.Scope, next func() (*delivery, bool)) (moved []msg) {
	var waiting []*delivery
	var seen []message.ID
	for more := true; more || len(waiting) > 0; {
		// The decisions run ahead of the publishing.
		for more && len(waiting) < 2*window {
			var d *delivery
			if d, more = next(); !more {
				break
			}
			admission := scope.Admit(r.sighting(d))
			if admission == reconcile.New {
				seen = append(seen, d.id)
			}
			if admission != reconcile.Outside && (r.selects(d.id) || r.kind != reconcile.Moving) {
				waiting = append(waiting, d)
			}
		}
		r.write(journal.Record{Seen: seen})
		batch := waiting[:min(len(waiting), window)]
		seen, waiting = nil, waiting[len(batch):]
		for _, d := range batch {
			if r.selects(d.id) {
				moved = append(moved, d.msg)
			}
		}
		r.pipeline(l, batch)
	}
	r.end()
	return moved
}

// pipeline is intent, publish, confirm, acknowledge. The acknowledgements of a batch can count in part.
func (r *run) pipeline(l *lease, all []*delivery) {
	for batch := range slices.Chunk(all, window) {
		var entries []journal.Entry
		var numbers []int
		for i, d := range batch {
			entry := journal.Entry{Ref: journal.Ref{ID: d.id}, To: source, Aside: r.kind == reconcile.Rotating}
			if r.selects(d.id) {
				entry.To, entry.Aside = "target", false
			}
			entries, numbers = append(entries, entry), append(numbers, r.state.Entries()+i)
		}
		r.write(journal.Record{Intent: entries})
		for _, d := range batch {
			r.step()
			r.send(d.msg)
		}
		r.write(journal.Record{Outcome: &journal.Outcome{Confirmed: numbers}})
		r.step()
		for _, d := range batch {
			l.acknowledge(d, r.kind != reconcile.Renewing)
		}
		r.write(journal.Record{Settled: numbers})
	}
}

func (r *run) send(m msg) {
	if r.selects(m.id) {
		r.target[m.id]++
		return
	}
	m.keptBy = r.state.Run
	r.queue.publish(m)
}
