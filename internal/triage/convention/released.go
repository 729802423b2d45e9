package convention

import (
	"cmp"

	"github.com/acemq/acemq-tui/message"
)

// released returns what the first release read off m. It differed from Explain in three ways: in the
// death that it took for the failure, in what it took for Spring's, and in going no further than
// read and four headers. Where the first two make no difference, today's reading f serves.
//
// Nothing here may change: testdata/released.jsonl has that release's own answers.
func (s *Set) released(m, content *message.Message, fw *framework, deaths []message.Death, failing int, f *Failure) Released {
	if fw != &spring && fw != &acemq && fw != &sunDMQ && m.Headers.Has("x-original-exchange") {
		deaths = m.Deaths()
		then := s.read(m, m, &spring, deaths, releasedDeath(deaths))
		return releasedFrom(&then, m.Headers)
	}
	if failingThen := releasedDeath(deaths); failingThen != failing {
		then := s.read(m, content, fw, deaths, failingThen)
		return releasedFrom(&then, content.Headers)
	}
	return releasedFrom(f, content.Headers)
}

func releasedDeath(deaths []message.Death) int {
	return newestDeath(deaths,
		byConsumer,
		func(d message.Death) bool { role, _ := classifyByMarker(d.Queue); return role == Work },
		func(d message.Death) bool { role, _ := classifyByMarker(d.Queue); return role != Retry },
	)
}

func releasedFrom(f *Failure, h message.Table) Released {
	text := cmp.Or(f.Error, f.ErrorType)
	if text == "" {
		text = cmp.Or(h.Text("x-exception-message"), h.Text("x-error"), h.Text("error"), h.Text("exception"), f.Reason)
	}
	return Released{Error: text, ErrorType: f.ErrorType, Queue: f.Origin.Queue}
}
