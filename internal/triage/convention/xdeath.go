package convention

import (
	"cmp"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/message"
)

// brokerOnly is a message that no framework marked: it has a death history or nothing.
var brokerOnly = framework{
	name:      "x-death",
	recognise: func(*message.Message) bool { return true },
	explain: func(_ *message.Message, f *Failure) {
		if f.Deaths == 0 {
			f.Convention = ""
		}
	},
}

// failingDeath returns the index of the death that is the message's failure, or -1. It need not be
// the newest: a retry ladder leaves deaths in its delay queues, and a dead-letter queue can expire a
// message, or drop one that was looked at too often.
func failingDeath(deaths []message.Death) int {
	return newestDeath(deaths,
		func(d message.Death) bool {
			return byConsumer(d) && (d.Reason == message.Rejected || !roleOf(d.Queue).HoldsFailures())
		},
		func(d message.Death) bool { return roleOf(d.Queue) == Work && !mayHoldFailures(d.Queue) },
		func(d message.Death) bool { return roleOf(d.Queue) == Work },
	)
}

// newestDeath returns the index of the newest death that passes the first test that any passes, or -1.
func newestDeath(deaths []message.Death, tests ...func(message.Death) bool) int {
	for _, test := range tests {
		if i := slices.IndexFunc(deaths, test); i >= 0 {
			return i
		}
	}
	return -1
}

func byConsumer(d message.Death) bool {
	return (d.Reason == message.Rejected || d.Reason == message.DeliveryLimit) && !IsRung(d.Queue)
}

func explainDeaths(deaths []message.Death, failing int, f *Failure) {
	if len(deaths) == 0 {
		return
	}
	for _, d := range deaths {
		f.Deaths += d.Count
	}
	if failing < 0 {
		f.Reason, f.At = deaths[0].Reason, deaths[0].Time
		f.Origin.Evidence = "x-death names only the delay queue " + deaths[0].Queue
		if roleOf(deaths[0].Queue).HoldsFailures() {
			f.Origin.Evidence = "x-death names only " + deaths[0].Queue + ", where failed messages are kept"
		}
		return
	}
	d := deaths[failing]
	f.Reason, f.At = d.Reason, d.Time
	if byConsumer(d) {
		f.Attempts = d.Count
	}
	f.Origin = Origin{Queue: d.Queue, Evidence: "x-death: " + d.Reason + " in " + d.Queue}
	if len(d.RoutingKeys) > 0 {
		f.Origin.setRoute(d.Exchange, d.RoutingKeys[0])
	}
}

// explainDeathSummary is for a message that has lost x-death but not the headers that sum it up, as
// happens where a client copies only the headers that are text.
func explainDeathSummary(m *message.Message, f *Failure) {
	if f.Origin.Queue != "" || f.Deaths > 0 {
		return
	}
	var summary []message.Death
	for _, names := range [...][2]string{{"x-last-death-queue", "x-last-death-reason"}, {"x-first-death-queue", "x-first-death-reason"}} {
		if queue := m.Headers.Text(names[0]); queue != "" && queue != m.Queue {
			summary = append(summary, message.Death{Queue: queue, Reason: m.Headers.Text(names[1])})
		}
	}
	i := failingDeath(summary)
	if i < 0 {
		return
	}
	header := "x-last-death-queue"
	if m.Headers.Text("x-first-death-queue") == summary[i].Queue {
		header = "x-first-death-queue"
	}
	f.Origin.Queue, f.Origin.Evidence = summary[i].Queue, "header "+header
	f.Convention, f.Reason = cmp.Or(f.Convention, brokerOnly.name), cmp.Or(f.Reason, summary[i].Reason)
}

// explainStayInFailureQueue is for a message that was published straight to Q.dlq and expired there,
// as Spring Cloud Stream's do under dlqTtl. Only the name of that queue leads back to Q.
func explainStayInFailureQueue(m *message.Message, deaths []message.Death, f *Failure) {
	if f.Origin.Queue != "" || m.Headers.Has(springPartition) {
		return
	}
	for _, d := range deaths {
		if queue, ok := strings.CutSuffix(d.Queue, ".dlq"); ok && queue != "" {
			f.Origin.Queue = queue
			f.Origin.Evidence = "x-death: " + d.Reason + " in " + d.Queue + ", which is named after it"
			return
		}
	}
}
