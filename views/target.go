package views

import (
	"errors"
	"strings"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/ui"
)

// targetChoice is a line of a picker that asks for a name, and then has the target changed.
func (s *session) targetChoice(help, advice string, retarget func(typed string) error) ui.Action {
	return ui.Action{Help: help + "…", Run: func() { s.prompt(help, advice, "", retarget) }}
}

const existingQueue = "Its name. It must exist."

// nameAndKey reads a name that a space and a routing key may follow.
func nameAndKey(typed string) (name string, key *string) {
	if name, rest, found := strings.Cut(typed, " "); found {
		return name, &rest
	}
	return typed, nil
}

func (d *planDialog) chooseTarget() {
	s, profile := d.session, d.req.Target.Profile
	retarget := func(t replay.Target) error {
		req := d.req
		req.Target = t
		err := t.Validate()
		if err == nil {
			d.revise(req)
		}
		return err
	}
	queue := s.targetChoice("A queue", existingQueue, func(name string) error { return retarget(replay.Target{Queue: name, Profile: profile}) })
	if d.req.Action != app.Replay {
		queue.Run()
		return
	}
	s.pick("Replay to", []ui.Action{
		{Help: "The queue where each message failed", Run: func() { _ = retarget(replay.Target{}) }},
		queue,
		s.targetChoice("An exchange", "Its name, then a space and a routing key unless each message keeps its own.", func(typed string) error {
			exchange, key := nameAndKey(typed)
			return retarget(replay.Target{Exchange: exchange, RoutingKey: key, Profile: profile})
		}),
		{Help: "The original exchange, and so every queue bound to it", Run: func() { _ = retarget(replay.Target{ViaExchange: true, Profile: profile}) }},
		s.targetChoice("Renamed origins", "OLD=NEW, with spaces between pairs.", func(pairs string) error {
			return retarget(replay.Target{Redirect: strings.Fields(pairs), Profile: profile})
		}),
		s.targetChoice("A JMS destination", "queue://NAME or topic://NAME", func(uri string) error {
			return retarget(replay.Target{JMS: uri, Profile: profile})
		}),
		s.targetChoice("The same target on another profile", "The profile's name.", func(name string) error {
			t := d.req.Target
			t.Profile = name
			return retarget(t)
		}),
	})
}

func (d *publishDialog) chooseTarget() {
	const withKey = "Its name, then a space and a routing key unless the copy keeps its own."
	s := d.session
	retarget := func(t replay.Target, toStream bool) error {
		if t.Queue+t.Exchange == "" {
			return errors.New("write its name")
		}
		d.req.Target, d.req.ToStream = t, toStream
		d.revise()
		return nil
	}
	s.pick("Publish to", []ui.Action{
		s.targetChoice("A queue", existingQueue, func(name string) error { return retarget(replay.Target{Queue: name}, false) }),
		s.targetChoice("An exchange", withKey, func(typed string) error {
			name, key := nameAndKey(typed)
			return retarget(replay.Target{Exchange: name, RoutingKey: key}, false)
		}),
		s.targetChoice("A stream or a super stream", withKey, func(typed string) error {
			name, key := nameAndKey(typed)
			return retarget(replay.Target{Queue: name, RoutingKey: key}, true)
		}),
	})
}
