package views

import (
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/ui"
)

func (o *overview) switchProfile() {
	o.offerSwitch("Profile", o.app.Settings.Profile, o.app.WithProfile, nil, func() ([]string, error) {
		file, err := o.app.Env().Read()
		if err != nil {
			return nil, err
		}
		if len(file.Profiles) == 0 {
			return nil, fmt.Errorf("%s has no profiles: add one with acemq-tui config add", o.app.Env().Path())
		}
		return file.Names(), nil
	})
}

func (o *overview) switchVhost() {
	o.offerSwitch("Vhost", o.app.Settings.Vhost, o.app.WithVhost, countFailures, func() ([]string, error) {
		if !o.app.Cluster.HasAPI() {
			return nil, errors.New("only the management API can list vhosts, and it is switched off: name the vhost in --url")
		}
		return o.app.Cluster.Vhosts(o.ctx)
	})
}

// countFailures fills in each vhost's failures as they are learnt, so that the choice waits for none.
func countFailures(p *picker, vhosts []string) {
	p.remarks = map[string]ui.Line{}
	for _, name := range vhosts {
		p.remarks[name] = ui.Dim.Text("…")
	}
	p.spawn(func() change {
		// Each vhost's failure shows in its row, and choosing it gives the reason.
		_, _, _ = p.app.EachVhost(p.ctx, app.Scope{Vhosts: vhosts}, func(there *app.App) error {
			failures, err := there.CountFailures(p.ctx)
			remark := ui.Bad.Textf("%s failed in %s", text.Number(failures.Messages), text.Count(failures.Queues, "queue"))
			if err != nil {
				remark = ui.Warn.Text("! cannot be listed")
			} else if failures.Messages == 0 {
				remark = ui.Dim.Text("none failed")
			}
			p.post(func() { p.remarks[there.Settings.Vhost] = remark })
			return err
		})
		return nil
	})
}

// offerSwitch lets the operator choose among some names. annotate may be nil.
func (o *overview) offerSwitch(heading, current string, connect func(string) (*app.App, error), annotate func(*picker, []string), list func() ([]string, error)) {
	s := o.session
	choose := func(name string) change {
		a, err := connect(name)
		if err != nil {
			s.notices.fail(err)
			return nil
		}
		return func() { s.connect(a) }
	}
	o.spawn(func() change {
		names, err := list()
		if err != nil {
			s.notices.fail(err)
			return nil
		}
		choices := make([]ui.Action, len(names))
		for i, name := range names {
			choices[i] = ui.Action{Help: name, Run: func() { o.spawn(func() change { return choose(name) }) }}.Unless(name == current, "it is the one in use")
		}
		return o.ifOnTop(func() {
			if p := s.pick(heading, choices); annotate != nil {
				annotate(p, names)
			}
		})
	})
}
