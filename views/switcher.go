package views

import (
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/config"
	"github.com/acemq/acemq-tui/ui"
)

func (o *overview) switchProfile() {
	o.offerSwitch("Profile", o.app.Settings.Profile, o.app.WithProfile, func() ([]string, error) {
		file, err := config.Read()
		if err != nil {
			return nil, err
		}
		if len(file.Profiles) == 0 {
			return nil, fmt.Errorf("%s has no profiles: add one with acemq-tui config add", config.Path())
		}
		return file.Names(), nil
	})
}

func (o *overview) switchVhost() {
	o.offerSwitch("Vhost", o.app.Settings.Vhost, o.app.WithVhost, func() ([]string, error) {
		if o.app.Management == nil {
			return nil, errors.New("only the management API can list vhosts, and it is switched off: name the vhost in --url")
		}
		return o.app.Management.Vhosts(o.ctx)
	})
}

func (o *overview) offerSwitch(heading, current string, connect func(string) (*app.App, error), list func() ([]string, error)) {
	s := o.session
	choose := func(name string) change {
		a, err := connect(name)
		if s.notices.fail(err); err != nil {
			return nil
		}
		return func() { s.connect(a) }
	}
	o.spawn(func() change {
		names, err := list()
		if s.notices.fail(err); err != nil {
			return nil
		}
		choices := make([]ui.Action, len(names))
		for i, name := range names {
			choices[i] = ui.Action{Help: name, Run: func() { o.spawn(func() change { return choose(name) }) }}.Unless(name == current, "it is the one in use")
		}
		return o.ifOnTop(func() { s.pick(heading, choices) })
	})
}
