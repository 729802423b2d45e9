package alert

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// The waits that make one alert of an outage. Those in passes go by Schedule.passes.
const (
	// gatherFor is the longest that an alert waits for its pass to end, which may find the same in other queues.
	gatherFor = 20 * time.Second
	// followUpPasses is how long after an alert the queues that have joined its outage are told of, all at once.
	followUpPasses = 10
	// quietPasses is how long a condition must stay clear to be over. It doubles with each flap, up to mostFlaps times.
	quietPasses = 4
	mostFlaps   = 5
	// stragglerPasses is how long the queues that have recovered wait for the rest of their outage.
	stragglerPasses = 30
	// mostNovelties is how many that are due together get a message each.
	mostNovelties = 10
)

// Schedule is how the watcher makes its passes.
type Schedule struct {
	Interval time.Duration
	// Once means that this process makes one pass, and that nobody knows when the next will be.
	Once bool
}

// passes is the time that so many take. A slow watcher's count as half a minute each, or its news would wait for hours.
func (s Schedule) passes(n int) time.Duration {
	return time.Duration(n) * min(s.Interval, 30*time.Second)
}

// quiet is how long an episode must have ended to be over. A single pass has only its own word for that.
func (s Schedule) quiet(e episode) time.Duration {
	if s.Once && e.Flaps == 0 {
		return 0
	}
	return s.passes(quietPasses) << min(e.Flaps, mostFlaps)
}

// item is an open episode, as one watcher sees it at one moment.
type item struct {
	episode
	key    string
	ledger *Ledger
	// isFound means that this watcher has seen it to hold, and isOver that it has seen it stay clear.
	isFound, isOver bool
}

// isLive is false for an episode that is over, and for one that no rule of this watcher speaks of.
func (i item) isLive() bool { return !i.isOver && (i.isFound || !i.Ended.IsZero()) }

// mayHaveNews is false if every open episode stands and has been announced. The caller has the outbox's lock.
func (l *Ledger) mayHaveNews() bool {
	for _, e := range l.known.Episodes {
		if e.isOpen() && (e.Announced.IsZero() || !e.Ended.IsZero()) {
			return true
		}
	}
	return false
}

// items returns a receiver's open episodes, the largest first. The caller has the outbox's lock.
func (o *Outbox) items(receiver string) (items []item) {
	for _, l := range o.ledgers {
		for key, e := range l.known.Episodes {
			if e.Receiver != receiver || !e.isOpen() || e.Alert.ID == "" {
				continue
			}
			i := item{episode: e, key: key, ledger: l}
			if latest, isFound := l.found[key]; isFound {
				i.isFound, i.Alert.Text, i.Alert.Count = true, latest.Alert.Text, latest.Alert.Count
			}
			i.isOver = !e.Ended.IsZero() && !l.passed.Before(e.Ended.Add(o.schedule.quiet(e)))
			items = append(items, i)
		}
	}
	slices.SortFunc(items, func(a, b item) int {
		return cmp.Or(cmp.Compare(b.Alert.Count, a.Alert.Count), cmp.Compare(a.Alert.Vhost, b.Alert.Vhost), cmp.Compare(a.key, b.key))
	})
	return items
}

// outages groups items by their trouble, and keeps their order.
func outages(items []item) (groups [][]item) {
	index := map[string]int{}
	for _, i := range items {
		trouble := cmp.Or(i.Trouble, i.Alert.ID)
		if _, exists := index[trouble]; !exists {
			index[trouble] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[trouble]] = append(groups[index[trouble]], i)
	}
	return groups
}

func only(items []item, keep func(item) bool) []item {
	return slices.DeleteFunc(slices.Clone(items), func(i item) bool { return !keep(i) })
}

// news returns the messages that a chat is due: one for each outage that has begun or spread, and one for all that are over.
func (o *Outbox) news(items []item, now time.Time) []message {
	var begun, novel []message
	var over []item
	for _, outage := range outages(items) {
		over = append(over, o.recovered(outage)...)
		switch untold := o.untold(outage, now); {
		case len(untold) == 0:
		case untold[0].Novelty != "":
			novel = append(novel, announcement(untold))
		default:
			begun = append(begun, announcement(untold))
		}
	}
	if len(novel) > mostNovelties+1 {
		// The summary goes first. After it, the largest are all that is left.
		novel = append([]message{summary(novel[mostNovelties:])}, novel[:mostNovelties]...)
	}
	begun = append(begun, novel...)
	if len(over) > 0 {
		begun = append(begun, resolution(over, items))
	}
	return begun
}

// untold returns the items of an outage that are to be announced now.
func (o *Outbox) untold(outage []item, now time.Time) []item {
	isRecent := func(i item) bool { return now.Sub(i.Announced).Abs() < o.schedule.passes(followUpPasses) }
	if !o.schedule.Once && slices.ContainsFunc(outage, isRecent) {
		return nil
	}
	untold := only(outage, func(i item) bool { return i.Announced.IsZero() })
	isGathered := func(i item) bool { return !i.Alert.At.After(o.gathered) || now.Sub(i.Alert.At).Abs() > gatherFor }
	if !slices.ContainsFunc(untold, isGathered) {
		return nil
	}
	return untold
}

// recovered returns the items of an outage that are to be resolved now. They wait for the queues that failed along with
// them, but not for long: one that stays full for a week must not keep the others from ever alerting again.
func (o *Outbox) recovered(outage []item) []item {
	patience := o.schedule.passes(stragglerPasses)
	live := only(outage, item.isLive)
	spreading := map[string]bool{}
	for _, i := range live {
		spreading[i.Novelty] = i.Novelty != ""
	}
	over := only(outage, func(i item) bool { return i.isOver && !i.Announced.IsZero() && !spreading[i.Novelty] })
	isFree := func(i item) bool {
		failedWithIt := func(other item) bool { return other.Alert.At.Sub(i.Alert.At).Abs() < patience }
		return i.ledger.passed.Sub(i.Ended) > patience || !slices.ContainsFunc(live, failedWithIt)
	}
	if o.isPassing || !slices.ContainsFunc(over, isFree) {
		return nil
	}
	return over
}

// ledgersOf returns those in which the messages would change something.
func ledgersOf(messages []message) []*Ledger {
	ledgers := map[*Ledger]bool{}
	for _, m := range messages {
		for _, i := range m.about {
			if i.isOver || i.Announced.IsZero() {
				ledgers[i.ledger] = true
			}
		}
	}
	return slices.Collect(maps.Keys(ledgers))
}
