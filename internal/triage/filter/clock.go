package filter

import (
	"time"

	"github.com/expr-lang/expr/ast"
)

// Clock says how a filter's verdict on a message can change while the message stays the same.
type Clock struct {
	// Ages are those at which a comparison such as age > "2h" turns.
	Ages []time.Duration
	// Drifts means that the filter uses the present time in some other way, and can turn at any moment.
	Drifts bool
}

// ClockOf examines a filter that compiles.
func ClockOf(source string) Clock {
	node, err := parse(source)
	if err != nil {
		return Clock{}
	}
	finder := clockFinder{compiler: compiler{calendar: calendarAt(time.Time{}), source: []rune(source)}}
	ast.Walk(&node, &finder)
	return Clock{Ages: finder.ages, Drifts: finder.uses > len(finder.ages)}
}

type clockFinder struct {
	compiler
	// uses counts every mention of age and of now().
	uses int
	ages []time.Duration
}

func (f *clockFinder) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if n.Value == "age" || n.Value == "now" {
			f.uses++
		}
	case *ast.BuiltinNode:
		if n.Name == "now" {
			f.uses++
		}
	case *ast.BinaryNode:
		if n.Operator == "<" || n.Operator == "<=" || n.Operator == ">" || n.Operator == ">=" {
			f.noteAge(n.Left, n.Right)
			f.noteAge(n.Right, n.Left)
		}
	}
}

func (f *clockFinder) noteAge(side, other ast.Node) {
	if name, ok := side.(*ast.IdentifierNode); !ok || name.Value != "age" {
		return
	}
	if age, ok := f.readAs(duration, f.term(other)).literal.(time.Duration); ok {
		f.ages = append(f.ages, age)
	}
}
