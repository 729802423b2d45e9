package convention

import (
	"slices"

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

// A retry ladder leaves deaths in its delay queues too, so the newest need not be the failure.
var failureTests = [...]func(message.Death) bool{
	byConsumer,
	func(d message.Death) bool { role, _ := Classify(d.Queue); return role == Work },
	func(d message.Death) bool { role, _ := Classify(d.Queue); return role != Retry },
}

func byConsumer(d message.Death) bool {
	return (d.Reason == message.Rejected || d.Reason == message.DeliveryLimit) && !IsRung(d.Queue)
}

func explainDeaths(m *message.Message, f *Failure) {
	deaths := m.Deaths()
	if len(deaths) == 0 {
		return
	}
	for _, d := range deaths {
		f.Deaths += d.Count
	}
	for _, isFailure := range failureTests {
		i := slices.IndexFunc(deaths, isFailure)
		if i < 0 {
			continue
		}
		d := deaths[i]
		f.Reason, f.At = d.Reason, d.Time
		if byConsumer(d) {
			f.Attempts = d.Count
		}
		f.Origin = Origin{Queue: d.Queue, Evidence: "x-death: " + d.Reason + " in " + d.Queue}
		if len(d.RoutingKeys) > 0 {
			f.Origin.setRoute(d.Exchange, d.RoutingKeys[0])
		}
		return
	}
	f.Reason, f.At = deaths[0].Reason, deaths[0].Time
	f.Origin.Evidence = "x-death names only the delay queue " + deaths[0].Queue
}
