package edit

import (
	"errors"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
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
