package views

import (
	"regexp"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/triage/edit"
)

// amendment asks the operator for a change to some messages, and goes on with a request that has it.
type amendment func(sub subject, req app.Request, then func(app.Request))

// askEdit asks for a field where there are several messages, since an editor takes only one.
func (p *page) askEdit(part part) amendment {
	return func(sub subject, req app.Request, then func(app.Request)) {
		if sub.load == nil {
			p.askField(sub, req, then)
		} else {
			p.edit(sub, part, req, then)
		}
	}
}

func (p *page) askTransform(sub subject, req app.Request, then func(app.Request)) {
	const advice = `A shell command that reads one body and prints the new one, such as
jq -c '.amount *= 100'
It runs now, once for each message, and the plan shows the changes.`
	p.session.prompt("Transform", "For "+sub.what+".\n\n"+advice, req.Edits.Transform, func(command string) error {
		req.Edits.Transform = command
		then(req)
		return nil
	})
}

var fieldEdit = regexp.MustCompile(`(?s)^(-?)(?:(headers|properties|body)\.)?(.*)$`)

// askField adds one edit to a request.
func (p *page) askField(sub subject, req app.Request, then func(app.Request)) {
	const advice = `currency=EUR          sets a text      amount:=10.5 sets JSON
note+=checked         adds a field     -coupon      removes one
headers.tenant=acme   sets a header    -headers.x   removes one
properties.priority=5 sets a property`
	prompt := p.session.prompt("Change a field", "In "+sub.what+".\n\n"+advice, "", func(typed string) error {
		edited := req
		edited.Edits = withEdit(req.Edits, typed)
		if _, err := edit.New(edited.Edits, p.app.Reader.Decoder); err != nil {
			return err
		}
		then(edited)
		return nil
	})
	for _, path := range sub.paths {
		if m := fieldEdit.FindStringSubmatch(path); m[2] == "body" {
			prompt.completer.words = append(prompt.completer.words, m[3])
		}
	}
}

// withEdit files what was typed under the flag that it stands for.
func withEdit(spec edit.Spec, typed string) edit.Spec {
	m := fieldEdit.FindStringSubmatch(typed)
	list, arg := &spec.Set, m[3]
	switch remove := m[1] != ""; {
	case m[2] == "headers" && remove:
		list = &spec.RemoveHeader
	case m[2] == "headers":
		list = &spec.SetHeader
	case m[2] == "properties" && remove:
		list, arg = &spec.SetProperty, arg+"="
	case m[2] == "properties":
		list = &spec.SetProperty
	case remove:
		list = &spec.Unset
	}
	*list = append((*list)[:len(*list):len(*list)], arg)
	return spec
}
