package convention

import "github.com/acemq/acemq-tui/message"

// Rascal tells a replay from its own immediateNack by x-death. Without that, it rejects the
// message again and never calls the handler.
var rascal = framework{
	name:             "rascal",
	recognise:        func(m *message.Message) bool { return m.Headers.Table("rascal") != nil },
	explain:          explainRascal,
	retriesKeepError: true,
	deaths:           deathsKept,
	prepare:          prepareRascal,
}

// prepareRascal removes the counts of its two strategies. One that has used up its attempts is
// passed over, and the next may be to acknowledge the message.
func prepareRascal(p *Prepared, _ Replay) error {
	notes := p.Message.Headers.Table("rascal").Clone()
	recovery := notes.Table("recovery").Clone()
	counted := false
	for queue := range recovery {
		if state := recovery.Table(queue).Clone(); state.Has("republished") || state.Has("forwarded") {
			delete(state, "republished")
			delete(state, "forwarded")
			recovery[queue], counted = state, true
		}
	}
	if counted {
		notes["recovery"] = recovery
		p.Message.Headers["rascal"] = notes
		p.rewrote("remove the counts republished and forwarded from rascal.recovery")
	}
	return nil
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
