package alert

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/text"
)

const (
	// resolved is the event of a message that tells of an end.
	resolved = "resolved"
	// mostNamed bounds the queues that a text names, and mostLines the troubles.
	mostNamed = 20
	mostLines = 8
)

// message is one request's worth of news. Its Alert is that of the largest item, with a text for them all.
type message struct {
	Alert
	about []item
}

func newMessage(event string, about []item, lines ...string) message {
	m := message{Alert: about[0].Alert, about: about}
	m.Text = strings.Join(lines, "\n")
	if len(about) > 1 || event != m.Event {
		ids := []string{event}
		for _, i := range about {
			ids = append(ids, i.Alert.ID)
		}
		slices.Sort(ids)
		m.ID = fmt.Sprintf("%.13X", sha256.Sum256([]byte(strings.Join(ids, " "))))
	}
	m.Event = event
	return m
}

// announcement tells of an outage by its worst queue, and lists the others.
func announcement(outage []item) message {
	// An item that is over already is resolved by a later message.
	outage = slices.Clone(outage)
	for i := range outage {
		outage[i].isOver = false
	}
	worst := outage[0].Alert
	if len(outage) == 1 {
		return newMessage(worst.Event, outage, worst.Text)
	}
	return newMessage(worst.Event, outage, worst.Text, fmt.Sprintf("The same in %s more: %s", text.Number(len(outage)-1), list(outage[1:], worst.Vhost, true)))
}

// summary stands for the announcements of the smaller new causes.
func summary(announcements []message) message {
	var about []item
	var lines []string
	for _, m := range announcements {
		about = append(about, m.about...)
		lines = append(lines, m.about[0].Alert.Text)
	}
	heading := fmt.Sprintf("%d new causes, of which the %d largest follow on their own. acemq-tui groups lists them all. The others:",
		len(announcements)+mostNovelties, mostNovelties)
	m := newMessage(about[0].Alert.Event, about, append([]string{heading}, firstLines(lines)...)...)
	m.Cause, m.Group = "", ""
	return m
}

// resolution tells that some items are over, and where among all the items the same trouble goes on.
func resolution(over, all []item) message {
	var lines []string
	var last time.Time
	for _, outage := range outages(over) {
		began := slices.MinFunc(outage, func(a, b item) int { return a.Alert.At.Compare(b.Alert.At) }).Alert.At
		ended := slices.MaxFunc(outage, func(a, b item) int { return a.Ended.Compare(b.Ended) }).Ended
		if ended.After(last) {
			last = ended
		}
		trouble, vhost := outage[0].Trouble, outage[0].Alert.Vhost
		line := fmt.Sprintf("Resolved after %s in vhost %s: %s. It is over in %s", max(ended.Sub(began), 0).Round(time.Second), vhost, trouble, list(outage, vhost, false))
		if rest := only(all, func(i item) bool { return i.Trouble == trouble && i.isLive() }); len(rest) > 0 {
			line += ", and goes on in " + list(rest, vhost, false)
		}
		lines = append(lines, line)
	}
	m := newMessage(resolved, over, firstLines(lines)...)
	m.At, m.Count = last.UTC(), 0
	return m
}

func firstLines(lines []string) []string {
	if len(lines) <= mostLines {
		return lines
	}
	return append(lines[:mostLines], fmt.Sprintf("and %s more", text.Number(len(lines)-mostLines)))
}

// list names the items' queues, with their vhost if it is not the one that has been named.
func list(items []item, vhost string, withCounts bool) string {
	var names []string
	for _, i := range items[:min(len(items), mostNamed)] {
		name := i.Alert.Queue
		if i.Alert.Vhost != vhost {
			name += " in vhost " + i.Alert.Vhost
		}
		if who := i.Alert.Consumer + i.Alert.Target; who != "" {
			name += " for " + who
		}
		if withCounts {
			name += " (" + text.Number(i.Alert.Count) + ")"
		}
		names = append(names, name)
	}
	if len(items) > mostNamed {
		names = append(names, fmt.Sprintf("and %s more", text.Number(len(items)-mostNamed)))
	}
	return strings.Join(names, ", ")
}
