package views

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/format/schema"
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

func (p *page) askSchema(sub subject, req app.Request, then func(app.Request)) {
	const advice = "A JSON Schema's file. A body that breaks it after its edits stays. Leave it empty for none."
	current := ""
	if req.Schema != nil {
		current = req.Schema.Path
	}
	p.session.prompt("Check a schema", "For "+sub.what+".\n\n"+advice, current, func(path string) error {
		if req.Schema = nil; path != "" {
			loaded, err := schema.Load(path)
			if err != nil {
				return err
			}
			req.Schema = &loaded.Source
		}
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
properties.priority=5 sets a property  zip->code    renames a field
cents<-body.amount*100 computes a field, as in a filter`
	prompt := p.session.prompt("Change a field", "In "+sub.what+".\n\n"+advice, "", func(typed string) error {
		if m := fieldEdit.FindStringSubmatch(typed); arrow.MatchString(typed) && (m[2] == "properties" || m[2] == "headers" && arrow.FindStringSubmatch(typed)[2] == "->") {
			return errors.New("a property cannot be computed, and only a field of the body can be renamed")
		}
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

// arrow is a rename or a computation. An arrow after an = is part of a value.
var arrow = regexp.MustCompile(`(?s)^((?:\["(?:[^"\\]|\\.)*"\]|[^="])+?)\s*(->|\+?<-)\s*(.*)$`)

// withEdit files what was typed under the flag that it stands for.
func withEdit(spec edit.Spec, typed string) edit.Spec {
	if m := arrow.FindStringSubmatch(typed); m != nil && m[2] == "->" {
		spec.Rename = append(slices.Clip(spec.Rename), m[1]+"="+m[3])
		return spec
	} else if m != nil {
		spec.Compute = append(slices.Clip(spec.Compute), m[1]+strings.TrimSuffix(m[2], "<-")+"="+m[3])
		return spec
	}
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
