package watch

import (
	"context"
	"maps"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

// One message can fail into several: a consumer both republishes and rejects it, a dead-letter exchange feeds two
// queues, or a full target dead-letters what it refuses while the original stays. If each of those were replayed,
// every round would multiply them. So of the copies of one failure only the first is replayed.

// mostDoubts is how often a message may be sent and still be in its queue, with no proof that no copy arrived.
const mostDoubts = 2

// doubted is the record of messages with one content that were sent, and have stayed.
type doubted struct {
	Sends int `json:"sends"`
	// Twins is how many there were at first. Any more are copies that the sending has made.
	Twins int `json:"twins"`
}

// replayKey is the same for all that come back from one replay of one message, and is "" if that cannot be told.
func replayKey(l *letter.Letter) string {
	if mark, body := convention.ReplayIdentity(l.Content(), l.Failure()); mark != "" {
		return digest(mark, l.Content().Properties.MessageID, body)
	}
	return ""
}

// isCopy reports whether another copy of the same failure has been replayed, or lies ahead of this one.
func (v *visit) isCopy(t *trace) bool {
	if d, ok := v.memory.Doubted[t.content]; ok {
		v.met[t.content]++
		return v.met[t.content] > d.Twins
	}
	key := t.id.String()
	if elsewhere, sent := v.common.Sent[t.id]; sent && elsewhere.Queue != v.queue.Queue {
		put(&v.memory.Answered, key, v.now) // This memory lasts for as long as the copy is in its queue.
	}
	if _, sent := v.memory.Answered[key]; sent || t.replayKey == "" {
		return sent
	}
	_, sent := v.memory.Answered[t.replayKey]
	v.met[t.replayKey]++
	return sent || v.met[t.replayKey] > 1
}

// noteDoubts records the messages that a run has sent and that are still in the queue.
func (v *visit) noteDoubts(b *batch, sent []journal.Ref) {
	inDoubt := map[message.ID]bool{}
	for _, ref := range sent {
		inDoubt[ref.ID] = true
	}
	twins := map[string]int{}
	for _, row := range b.rows {
		if t := &v.traces[row]; inDoubt[t.id] {
			twins[t.content]++
		}
	}
	for content, count := range twins {
		d, known := v.memory.Doubted[content]
		if !known {
			d.Twins = count
		}
		d.Sends++
		put(&v.memory.Doubted, content, d)
	}
}

// commonMemory is what watchers keep of a vhost as a whole.
type commonMemory struct {
	// Sent has the messages that were replayed out of a queue whose dead letters another queue may get too.
	Sent map[message.ID]sentFrom `json:"sent,omitempty"`
	// Unlimited has the watched quorum queues that were seen to have no delivery limit.
	Unlimited map[string]bool `json:"unlimited,omitempty"`
}

type sentFrom struct {
	Queue string    `json:"queue"`
	At    time.Time `json:"at"`
}

// updateCommon changes the vhost's memory, with whatever another watcher has added to it.
func (s *vhostState) updateCommon(ctx context.Context, change func(*commonMemory)) error {
	if s.watcher.Mode == DryRun {
		change(&s.common)
		return nil
	}
	common, err := update(ctx, s.commonValue(), turnPatience, func(m *commonMemory) {
		change(m)
		maps.DeleteFunc(m.Sent, func(_ message.ID, sent sentFrom) bool { return time.Since(sent.At) > trustFor })
		keepNewest(m.Sent, mostReplayed, func(sent sentFrom) time.Time { return sent.At })
	})
	if err == nil {
		s.common = common
	}
	return err
}

// sharingDeadLetters finds, among the queues that rules act on, those that can get a message that another gets too.
func sharingDeadLetters(all []topology.Entry, hasRules func(queue string) bool) map[string]bool {
	type inlet struct{ feeder, exchange, key string }
	first, sharing := map[inlet]string{}, map[string]bool{}
	note := func(in inlet, queue string) {
		if other, known := first[in]; !known {
			first[in] = queue
		} else if other != queue {
			sharing[other], sharing[queue] = true, true
		}
	}
	for i := range all {
		q := &all[i]
		if !hasRules(q.Name) {
			continue
		}
		for _, feeder := range q.FedBy {
			note(inlet{feeder: feeder}, q.Name)
		}
		for _, b := range q.Bindings {
			note(inlet{exchange: b.Source, key: b.Key}, q.Name)
		}
	}
	return sharing
}
