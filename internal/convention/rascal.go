package convention

import "github.com/acemq/acemq-tui/message"

// Rascal tells a replay from its own immediateNack by x-death. Without that, it rejects the
// message again and never calls the handler.
var rascal = framework{
	name:      "rascal",
	recognise: func(m *message.Message) bool { return m.Headers.Table("rascal") != nil },
	explain:   explainRascal,
	deaths:    deathsKept,
}

func explainRascal(m *message.Message, f *Failure) {
	notes := m.Headers.Table("rascal")
	queue := notes.Text("originalQueue")
	f.Error, f.ErrorType = notes.Table("error").Text("message"), notes.Table("error").Text("code")
	if republished, ok := notes.Table("recovery").Table(queue).Int("republished"); ok {
		f.Attempts = int(republished)
	}
	// A forwarded message that dies elsewhere still names the queue that it was forwarded from.
	if f.Reason == message.Rejected && f.Origin.Queue != queue {
		return
	}
	f.Origin.setQueue(queue, "header rascal.originalQueue")
	if notes.Has("originalRoutingKey") {
		f.Origin.setRoute(notes.Text("originalExchange"), notes.Text("originalRoutingKey"))
	}
}
