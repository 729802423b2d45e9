package watch

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/watch/rules"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

var noon = time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)

func at(d time.Duration) message.String { return message.String(noon.Add(d).Format(time.RFC3339Nano)) }

func failed(id string, headers message.Table) *letter.Letter {
	headers["x-error"], headers["x-original-queue"] = message.String("timed out"), message.String("billing")
	reader := &letter.Reader{Conventions: &convention.Set{}}
	return reader.Read(&message.Message{Properties: message.Properties{MessageID: id}, Headers: headers, Body: []byte("{}")})
}

func deaths(entries ...message.Table) message.Table {
	var all message.Array
	for _, entry := range entries {
		all = append(all, entry)
	}
	return message.Table{message.HeaderDeath: all}
}

func death(reason, queue string, count int64) message.Table {
	return message.Table{
		"reason": message.String(reason), "queue": message.String(queue), "count": message.Int64(count), "time": message.Timestamp(noon.Add(-time.Minute).Unix()),
	}
}

func TestWhenABackOffRunsFrom(t *testing.T) {
	for name, c := range map[string]struct {
		headers message.Table
		want    time.Duration
	}{
		"the time of failure":         {message.Table{"x-failed-at": at(-1500 * time.Millisecond)}, -1500 * time.Millisecond},
		"the end of a whole second":   {message.Table{"x-failed-at": at(-time.Minute)}, -59 * time.Second},
		"a clock that is ahead":       {message.Table{"x-failed-at": at(time.Hour)}, 0},
		"a clock that is behind":      {message.Table{"x-failed-at": at(-time.Hour), "acemq-replayed-at": at(-time.Minute)}, 0},
		"a watcher whose is ahead":    {message.Table{"x-failed-at": at(-time.Minute), "acemq-replayed-at": at(time.Hour)}, 0},
		"no time":                     {message.Table{"acemq-replayed-at": at(-time.Minute)}, 0},
		"the first failure is no use": {message.Table{"acemq-failing-since": at(-time.Hour)}, 0},
		"one death":                   {deaths(death("rejected", "billing", 1)), -59 * time.Second},
		"the first of three":          {deaths(death("rejected", "billing", 3)), 0},
		"a death before a delay":      {deaths(death("expired", "billing.wait", 1), death("rejected", "billing", 1)), 0},
	} {
		var m memory
		l := failed("m", c.headers)
		first, _ := m.recall(l, noon)
		later, _ := m.recall(l, noon.Add(2*time.Hour))
		if got := first.FailedAt.Sub(noon); got != c.want || !later.FailedAt.Equal(first.FailedAt) {
			t.Errorf("%s: %s and then %s, want %s", name, got, later.FailedAt.Sub(noon), c.want)
		}
	}
}

func TestAMemoryOfAnEarlierReleaseOpens(t *testing.T) {
	const written = `{"running":true,"pauses":[{"rule":"r","action":"replay","target":"billing","failures":2,"since":"2026-01-31T12:00:00Z"}],
		"failed_at":{"0102030405060708":"2026-01-31T12:00:00Z"},"replayed":{"3982eaa0e37176b8449ac464":{"count":2,"at":"2026-01-31T12:00:00Z"}},"keepers":{"ab":"2026-01-31T12:00:00Z"}}`
	var m memory
	if err := json.Unmarshal([]byte(written), &m); err != nil {
		t.Fatal(err)
	}
	if past, _ := m.recall(failed("m", message.Table{}), noon); past.Replays != 2 || !m.Running || len(m.Pauses) != 1 {
		t.Errorf("%+v gives %+v", m, past)
	}
}

func TestReplaysAreRememberedInCaseStampsAreDropped(t *testing.T) {
	var m memory
	replays := func(id string, now time.Time) int {
		past, _ := m.recall(failed(id, message.Table{}), now)
		return past.Replays
	}
	for want := range 3 {
		past, trace := m.recall(failed("m", message.Table{}), noon)
		if past.Replays != want || past.Guessed != (want > 0) {
			t.Fatalf("after %d replays: %+v", want, past)
		}
		m.noteMoved(trace, rules.Replay, noon)
	}
	if n := replays("another", noon); n != 0 {
		t.Errorf("another message with the same body has had %d replays", n)
	}

	later := noon.Add(2 * returnWithin)
	_, waiting := m.recall(failed("m", message.Table{}), later)
	if m.keepOnly([]trace{waiting}, later); replays("m", later) != 3 {
		t.Error("a message that waits in the queue is forgotten")
	}
	m.learn(failed("other", message.Table{"acemq-replayed-at": at(0), "acemq-replay-count": message.Int32(1)}))
	if n := replays("m", later); n != 3 {
		t.Errorf("a consumer keeps the stamps on another message, and this one has had %d replays", n)
	}
	_, nameless := m.recall(failed("", message.Table{}), later)
	if m.noteMoved(nameless, rules.Replay, later); replays("", later) != 0 {
		t.Error("a consumer keeps the stamps, and a message with none and no id is taken for one with the same body")
	}
	if m.keepOnly(nil, noon.Add(2*trustFor)); !m.isEmpty() {
		t.Errorf("an empty queue leaves %+v", m)
	}
}

func TestAConsumerThatKeepsTheStampsIsSampledUntilItDropsThem(t *testing.T) {
	var m memory
	m.learn(failed("other", message.Table{"acemq-replayed-at": at(0), "acemq-replay-count": message.Int32(1)}))
	replay := func(first, count int, now time.Time) {
		for n := first; n < first+count; n++ {
			_, trace := m.recall(failed(fmt.Sprint(n), message.Table{}), now)
			m.noteMoved(trace, rules.Replay, now.Add(time.Duration(n)))
		}
		m.keepOnly(nil, now.Add(time.Minute))
	}
	if replay(0, 1000, noon); len(m.Replayed) != mostSamples {
		t.Errorf("%d replays are remembered", len(m.Replayed))
	}
	if replay(999, 1000, noon.Add(time.Minute)); len(m.Replayed) < 1000 {
		t.Errorf("one has come back without its stamps, and %d replays are remembered", len(m.Replayed))
	}
}

func TestNeedsVisit(t *testing.T) {
	for name, c := range map[string]struct {
		queue
		want bool
	}{
		"unchanged":               {queue{ready: 3, expected: 3, visited: noon, review: noon.Add(time.Second)}, false},
		"long empty":              {queue{}, false},
		"deeper":                  {queue{ready: 4, expected: 3, visited: noon}, true},
		"due":                     {queue{ready: 3, expected: 3, visited: noon, review: noon}, true},
		"long unseen":             {queue{ready: 3, expected: 3, visited: noon.Add(-time.Hour)}, true},
		"failed a moment ago":     {queue{ready: 4, changed: true, failures: 1, review: noon.Add(time.Second)}, false},
		"failed, with no retry":   {queue{ready: 4, changed: true, failures: 1}, true},
		"held by another client":  {queue{held: 3, visited: noon, gap: &Gap{Kind: Held}}, false},
		"taken by another client": {queue{visited: noon, gap: &Gap{Kind: Held}}, true},
	} {
		if got := c.needsVisit(noon); got != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestStatisticsThatLagAreNoChange(t *testing.T) {
	q := queue{ready: 5, expected: 5, statistics: topology.Statistics{Ready: new(2), Bytes: 20}}
	if q.observe(topology.Statistics{Ready: new(0), Unacked: 5, Bytes: 50}); q.changed {
		t.Error("the watcher's own hold passes for a change")
	}
	if q.setDepth(5, noon); q.depth() != 5 {
		t.Errorf("messages that are back count twice: %d", q.depth())
	}
	if agree := q.observe(topology.Statistics{Ready: new(5), Bytes: 50}); q.changed || !agree {
		t.Error("catching up passes for a change")
	}
	if q.observe(topology.Statistics{Ready: new(5), Bytes: 50, Acks: 1}); !q.changed {
		t.Error("one message in place of another goes unseen")
	}
	if showsSwap(topology.Statistics{Ready: new(5)}, topology.Statistics{Ready: new(5), Bytes: 50}) {
		t.Error("the first word of a queue's size passes for a change")
	}
}

func TestRestBetweenPasses(t *testing.T) {
	const interval = time.Minute
	for _, c := range []struct {
		took   time.Duration
		review time.Time
		want   time.Duration
	}{
		{time.Second, time.Time{}, 59 * time.Second},
		{time.Second, noon.Add(40 * time.Second), 39 * time.Second},
		{time.Second, noon, 14 * time.Second},
		{time.Hour, noon, 2 * time.Second},
	} {
		if got := untilNextPass(interval, noon, noon.Add(c.took), c.review); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestAPauseDoublesUpToEightMinutes(t *testing.T) {
	var m memory
	rule := &rules.Rule{Backoff: []time.Duration{time.Hour}}
	for _, want := range []time.Duration{2 * time.Minute, 4 * time.Minute, 8 * time.Minute, 8 * time.Minute} {
		if got := m.pause(batchKey{Rule: "r"}, noon).until(rule, 30*time.Second).Sub(noon); got != want || len(m.Pauses) != 1 {
			t.Errorf("%s, want %s", got, want)
		}
	}
}

func TestAFewBadMessagesAmongManyAreNoOutage(t *testing.T) {
	for _, c := range []struct {
		moved, failedAgain int
		want               bool
	}{{5, 1, true}, {5, 0, true}, {25, 20, true}, {105, 2, false}} {
		if got := isOutage(app.Result{Moved: c.moved, FailedAgain: c.failedAgain}, replay.Pace{Canary: 5}); got != c.want {
			t.Errorf("%+v: %v", c, got)
		}
	}
}

func TestLabelsAreBounded(t *testing.T) {
	var queues []queueFigures
	for n := range mostLabelledQueues + 3 {
		queues = append(queues, queueFigures{Place: source.Place{Vhost: "/", Queue: fmt.Sprint(n)}, depth: n})
	}
	kept := bounded(queues)
	if rest := kept[len(kept)-1]; len(kept) != mostLabelledQueues+1 || rest.Queue != "" || rest.depth != 0+1+2 {
		t.Errorf("%d series, the last of them %+v", len(kept), rest)
	}
}

func TestAPassFailsPlainlyOnlyIfItDidNothing(t *testing.T) {
	lost, denied := errors.New("lost"), []Gap{{Kind: Failed}}
	if err := (Report{Gaps: denied}).Err(nil); err == nil || problem.IsPartial(err) {
		t.Errorf("nothing could be read: %v", err)
	}
	if err := (Report{Runs: make([]app.Result, 1)}).Err(lost); !problem.IsPartial(err) {
		t.Errorf("the broker was lost after a run: %v", err)
	}
}
