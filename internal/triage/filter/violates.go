package filter

import (
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/acemq/acemq-tui/internal/format/schema"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// violates compiles violates(FILE) and violates(FILE, RULE). The file is read once, here. A body
// without fields cannot be checked, so it neither violates a schema nor keeps to it.
func (c *compiler) violates(args []ast.Node) term {
	texts := make([]string, len(args))
	for i, arg := range args {
		var ok bool
		if texts[i], ok = c.term(arg).literal.(string); !ok {
			return c.fail(`violates takes a file in quotes: violates("order.schema.json")`)
		}
	}
	s, err := schema.Load(texts[0])
	if err != nil {
		return c.fail("%w", err)
	}
	isMeant := func(v schema.Violation) bool { return len(texts) == 1 || v.Rule == texts[1] }
	return field(boolean, func(l *letter.Letter) value {
		if body := l.Decoded().JSON; body != nil {
			return slices.ContainsFunc(s.Check(body), isMeant)
		}
		return nil
	})
}
