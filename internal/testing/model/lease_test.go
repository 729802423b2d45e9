package model

import (
	"slices"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/reconcile"
)

// lease does what hold.Lease does around that package's decisions, in the same order.
type lease struct {
	*world
	operator *operator
	before   hold.Wear
	seen     hold.Tally
	// left is how many of the queue's first depth are yet to be taken.
	left    int
	held    []*delivery
	present counts
	copy    *safetyCopy
}

type delivery struct {
	msg
	saved bool
}

// holding runs a command that holds the queue, unless the guards refuse it. It may be killed at any step.
func (w *world) holding(o *operator, command func(l *lease)) {
	prospect := hold.Prospect{Wear: o.wear, Feeder: topology.Absent[string]()}
	prospect.Type, prospect.DeliveryLimit, prospect.Depth.Ready = topology.Quorum, w.queue.limit, w.queue.depth()
	if err := hold.Admit(prospect); err != nil {
		w.t.Logf("refused: %v", err)
		return
	}
	l := &lease{
		world: w, operator: o, before: o.wear, left: w.queue.depth(), present: counts{},
		copy: &safetyCopy{Copied: hold.Copied{Saved: counts{}, Moved: counts{}}},
	}
	o.copies = append(o.copies, l.copy)
	w.untilKilled(func() {
		command(l)
		l.release()
	})
	for _, d := range l.held {
		w.queue.takeBack(d.msg)
	}
}

// next takes one message. It cannot be killed between the arrival and the safety copy: that moment
// is a stated limit of the design.
func (l *lease) next() (*delivery, bool) {
	if l.left == 0 || l.queue.depth() == 0 {
		l.seen.Covered = true
		return nil, false
	}
	d := &delivery{msg: l.queue.take()}
	l.left--
	l.held = append(l.held, d)
	l.present[d.id]++
	l.seen.Add(l.queue.limit, d.deliveries, d.redelivered)
	l.saveWorn()
	l.operator.wear = l.before.During(l.seen)
	l.step()
	return d, true
}

func (l *lease) takeAll() (all []*delivery) {
	for d, more := l.next(); more; d, more = l.next() {
		all = append(all, d)
	}
	return all
}

func (l *lease) saveWorn() {
	for _, d := range l.held {
		if !d.saved && hold.Few(l.queue.limit, d.deliveries) {
			d.saved = true
			l.copy.Saved[d.id]++
			l.copy.messages = append(l.copy.messages, d.msg)
		}
	}
}

func (l *lease) hasLeftovers() bool {
	return slices.ContainsFunc(l.operator.copies, func(c *safetyCopy) bool { return c != l.copy && len(c.messages) > 0 })
}

// acknowledge removes a message for good. moved is false if its copy is in the same queue.
func (l *lease) acknowledge(d *delivery, moved bool) {
	if moved && (d.saved || l.hasLeftovers()) {
		l.copy.Moved[d.id]++
	}
	l.held = slices.DeleteFunc(l.held, func(other *delivery) bool { return other == d })
	l.step()
}

func (l *lease) release() {
	for len(l.held) > 0 && !l.seen.Covered {
		l.next()
	}
	if l.hasLeftovers() {
		l.takeAll()
	}
	if l.draw(8, "policy changes under the look") == 0 {
		l.changePolicy()
		l.saveWorn()
	}
	holding := hold.Holding{Limit: l.queue.limit, Count: len(l.held), CanRenew: l.draw(6, "cannot renew") > 0}
	for _, d := range l.held {
		holding.Highest = max(holding.Highest, d.deliveries)
	}
	if hold.ChooseExit(holding) == hold.Renew {
		l.takeAll()
		renewal := l.begin(l.operator, reconcile.Renewing, len(l.held))
		renewal.pipeline(l, slices.Clone(l.held))
		renewal.end()
	}
	l.giveBack()
}

func (l *lease) giveBack() {
	var returned hold.Tally
	want := l.queue.depth() + len(l.held)
	var spent []msg
	for _, d := range l.held {
		returned.Add(l.queue.limit, d.deliveries, true)
		if hold.Spent(l.queue.limit, d.deliveries) {
			spent = append(spent, d.msg)
		}
		l.queue.takeBack(d.msg)
	}
	l.held = nil
	l.step()

	o := l.operator
	fate := hold.JudgeReturn(hold.Count{Spent: len(spent), Missing: topology.Known(want - l.queue.depth())})
	if fate == hold.Dropped {
		o.rescued = append(o.rescued, spent...)
	}
	l.compareLeftovers()
	o.copies = nil
	if fate == hold.Doubtful {
		o.copies = []*safetyCopy{l.copy}
	}
	o.wear = l.before.After(l.seen, returned, hold.Way{}, "")
}

func (l *lease) compareLeftovers() {
	o := l.operator
	leftovers := o.copies[:len(o.copies)-1]
	var copied []hold.Copied
	for _, c := range leftovers {
		copied = append(copied, c.Copied)
	}
	missing := hold.Missing(copied, l.present)
	for _, c := range leftovers {
		for _, m := range c.messages {
			if missing[m.id] > 0 {
				missing[m.id]--
				o.rescued = append(o.rescued, m)
			}
		}
	}
}
