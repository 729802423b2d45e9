package model

import (
	"flag"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/reconcile"
	"github.com/acemq/acemq-tui/message"
)

// operator is one machine, with its own journals and its own memory of the queue.
type operator struct {
	wear    hold.Wear
	runs    []*run
	copies  []*safetyCopy
	rescued []msg
}

type world struct {
	t         *rapid.T
	queue     queue
	operators [2]operator
	clock     int
	// fuse is the number of steps until the running command is killed, or negative.
	fuse  int
	kills *int

	// born counts the messages that have arrived, and target and purged those that have left. believed
	// are in a journal, and restored were put back by an operator who was told that they may be duplicates.
	born, target, purged, believed, restored counts
}

type killed struct{}

// step is a moment at which a command can be killed.
func (w *world) step() {
	w.fuse--
	if w.fuse == 0 {
		panic(killed{})
	}
}

func (w *world) untilKilled(command func()) {
	w.fuse = -1
	if w.draw(3, "killed") > 0 {
		w.fuse = 1 + w.draw(60, "after steps")
	}
	defer func() {
		switch cause := recover(); cause {
		case nil:
		case killed{}:
			*w.kills++
			w.t.Logf("killed")
		default:
			panic(cause)
		}
	}()
	command()
}

func (w *world) draw(below int, label string) int { return rapid.IntRange(0, below-1).Draw(w.t, label) }

func (w *world) anyOperator() *operator { return &w.operators[w.draw(2, "operator")] }

func (w *world) runs() []*run { return slices.Concat(w.operators[0].runs, w.operators[1].runs) }

func (w *world) arrive() {
	w.clock++
	dated := w.draw(2, "dated") == 0
	for range 1 + w.draw(8, "arrivals") {
		number := len(w.born)
		if number > 0 && w.draw(6, "twin") == 5 {
			number = w.draw(number, "of")
		}
		m := msg{id: message.ID{byte(number), byte(number >> 8)}, born: w.clock, dated: dated}
		w.born[m.id]++
		w.queue.publish(m)
	}
}

func (w *world) changePolicy() {
	limits := []topology.Fact[int]{topology.Absent[int](), topology.Known(1), topology.Known(3), topology.Known(8)}
	w.queue.limit = limits[w.draw(len(limits), "limit")]
}

func (w *world) look() {
	w.holding(w.anyOperator(), func(l *lease) {
		for range 1 + w.draw(12, "read") {
			l.next()
		}
	})
}

func (w *world) start(kind reconcile.Kind) {
	o := w.anyOperator()
	every := byte(1 + w.draw(3, "selects every"))
	w.holding(o, func(l *lease) {
		r := w.begin(o, kind, l.left)
		if kind != reconcile.Renewing {
			r.selects = func(id message.ID) bool { return id[0]%every == 0 }
		}
		r.first(l)
	})
}

func (w *world) resume() {
	o := w.anyOperator()
	unfinished := slices.DeleteFunc(slices.Clone(o.runs), func(r *run) bool { return r.state.End != nil })
	if len(unfinished) == 0 {
		w.t.Skip("nothing to resume")
	}
	r := unfinished[w.draw(len(unfinished), "run")]
	w.t.Logf("%s is resumed", r.state.Run)
	for _, other := range w.runs() {
		other.overtaken = other.overtaken || other != r
	}
	w.holding(o, r.resume)
}

func (w *world) purge() {
	add(w.purged, w.queue.all()...)
	w.queue.returned, w.queue.fresh = nil, nil
}

func (w *world) restore() {
	o := w.anyOperator()
	for _, m := range o.rescued {
		m.keptBy = "import"
		w.queue.publish(m)
		w.restored[m.id]++
	}
	o.rescued = nil
}

// check holds after every action, wherever that was killed.
func (w *world) check() {
	live := counts{}
	add(live, w.queue.all()...)
	for id := range w.born {
		live[id] += w.target[id] + w.purged[id]
	}
	onDisk, listed := counts{}, maps.Clone(w.restored)
	for _, o := range w.operators {
		add(onDisk, o.rescued...)
		for _, c := range o.copies {
			add(onDisk, c.messages...)
		}
	}
	for _, r := range w.runs() {
		for _, ref := range r.state.InDoubt() {
			listed[ref.ID]++
		}
	}
	for id, born := range w.born {
		switch {
		// A journal's copy is the last resort for one of several twins. It must never be the only one.
		case live[id]+onDisk[id] == 0:
			w.t.Fatalf("message %s is in no queue and in no safety copy", id)
		// A safety copy is compared by id, so a twin that is still there can pass for one that was dropped.
		case live[id]+onDisk[id]+w.believed[id] < born && w.queue.dropped[id] == 0:
			w.t.Fatalf("of %d twins %s, only %d have a copy", born, id, live[id]+onDisk[id]+w.believed[id])
		case live[id]-born > listed[id]:
			w.t.Fatalf("message %s has %d duplicates, and %d are listed", id, live[id]-born, listed[id])
		}
	}
}

// A failure prints the shortest sequence of actions that rapid can find for it. To search further:
//
//	go test ./internal/testing/model -rapid.seed 0 -rapid.checks 1000000
func TestNoSequenceLosesAMessageOrHidesADuplicate(t *testing.T) {
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	checks := "2000"
	if testing.Short() {
		checks = "10000" // Under -short, rapid runs a fifth of them.
	}
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": checks, "rapid.nofailfile": "true"} {
		if !given[name] {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	kills := 0
	rapid.Check(t, func(t *rapid.T) {
		w := &world{t: t, kills: &kills, born: counts{}, target: counts{}, purged: counts{}, believed: counts{}, restored: counts{}}
		w.queue.dropped = counts{}
		w.changePolicy()
		w.arrive()
		actions := map[string]func(*rapid.T){}
		for name, action := range map[string]func(){
			"arrive": w.arrive, "look": w.look, "resume": w.resume, "resume again": w.resume, "purge": w.purge,
			"change the policy": w.changePolicy, "restore": w.restore, "": w.check,
			"replay":               func() { w.start(reconcile.Moving) },
			"replay with --rotate": func() { w.start(reconcile.Rotating) },
			"look with --rotate":   func() { w.start(reconcile.Renewing) },
		} {
			actions[name] = func(*rapid.T) { action() }
		}
		t.Repeat(actions)
	})
	if t.Logf("%d kills", kills); kills < 1000 {
		t.Errorf("only %d commands were killed", kills)
	}
}
