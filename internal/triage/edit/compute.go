package edit

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

func parseCompute(arg string, at time.Time) (fieldEdit, error) {
	parts := assignment.FindStringSubmatch(arg)
	if parts == nil {
		return nil, errors.New("write path=expression, such as cents=body.amount * 100")
	}
	path, err := jsonpath.Parse(parts[1])
	if err != nil {
		return nil, err
	}
	formula, err := filter.CompileFormula(parts[4], at)
	if err != nil {
		return nil, err
	}
	adding := unlessMisspelt
	if parts[2] != "" {
		adding = always
	}
	return func(l *letter.Letter, doc []byte) ([]byte, error) {
		// Whoever writes tries+=1 expects a sum, and would get a 1.
		if adding == always && len(lookUp(doc, path)) > 0 {
			return nil, fmt.Errorf("%s is there already, and += only adds a field; to add to its value, write %[1]s=%[1]s + 1", path)
		}
		raw, err := formula.JSON(l, doc)
		if err != nil {
			return nil, fmt.Errorf("%s cannot be computed: %w", path, err)
		}
		splices, err := set(jsonpath.Root(doc), path, 0, raw, adding)
		return jsonpath.Apply(doc, splices), err
	}, nil
}

// headerFormula sets a header of a clone from the message as it was before any edit.
type headerFormula func(l *letter.Letter, m *message.Message) error

const headerPrefix = "headers."

func namesHeader(arg string) bool { return strings.HasPrefix(arg, headerPrefix) }

func parseHeaderFormula(arg string, at time.Time) (headerFormula, error) {
	name, expression, ok := strings.Cut(strings.TrimPrefix(arg, headerPrefix), "=")
	if !ok {
		return nil, errors.New("write headers.name=expression, such as headers.tenant=body.tenant")
	}
	name = strings.TrimSpace(name)
	formula, err := filter.CompileFormula(expression, at)
	if err != nil {
		return nil, err
	}
	return func(l *letter.Letter, m *message.Message) error {
		raw, err := formula.JSON(l, l.Decoded().JSON)
		if err != nil {
			return fmt.Errorf("the header %s cannot be computed: %w", name, err)
		}
		set, err := parseSetHeader(name + ":=" + raw)
		if err != nil {
			return err
		}
		return set(m)
	}, checkHeaderName(name)
}
