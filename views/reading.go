package views

import (
	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/hold"
)

// reading is a look that has begun to take. Its lease ends by itself when it must; the UI only passes
// on the operator's wish to let go.
type reading struct {
	look    *app.Look
	notices *notices
	// taken is closed when the look has stopped reading.
	taken chan struct{}
}

// release waits for a run to end, so it is for a worker. A nil reading has nothing to give back.
func (r *reading) release(reason hold.Reason) {
	if r != nil {
		r.notices.fail(r.look.Release(reason))
	}
}

// readingOf returns the session's reading of a queue, or nil.
func (s *session) readingOf(queue string) *reading {
	if t, ok := find[*triage](s); ok && t.isQueue() && t.source.Name == queue {
		return t.held
	}
	return nil
}

// readingInTheWayOf returns the session's reading of any queue that a request takes from, or nil.
func (s *session) readingInTheWayOf(req app.Request) *reading {
	for _, part := range req.Parts {
		if r := s.readingOf(req.For(part).Source.Name); r != nil && part.Vhost == s.app.Settings.Vhost {
			return r
		}
	}
	return s.readingOf(req.Source.Name)
}
