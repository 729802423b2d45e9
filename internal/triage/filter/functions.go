package filter

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/tidwall/gjson"

	typed "github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/text/suggest"
	"github.com/acemq/acemq-tui/message"
)

// conversion is a function of one value. It gives nil for a value that it cannot take.
type conversion struct {
	gives kind
	of    func(value) value
}

var conversions = map[string]conversion{
	"lower":    {text, fromText(strings.ToLower)},
	"upper":    {text, fromText(strings.ToUpper)},
	"trim":     {text, fromText(strings.TrimSpace)},
	"string":   {text, toText},
	"int":      {number, toInteger},
	"float":    {number, toFloat},
	"len":      {number, length},
	"date":     {gives: instant}, // See compiler.convert.
	"duration": {duration, toDuration},
}

// quantifiers give their answer from how many items of a list meet a condition, and how many lack
// what it asks for.
var quantifiers = map[string]func(met, lacking, of int) value{
	"any":   func(met, lacking, _ int) value { return settled(met > 0, lacking) },
	"none":  func(met, lacking, _ int) value { return not(settled(met > 0, lacking)) },
	"all":   func(met, lacking, of int) value { return not(settled(met+lacking < of, lacking)) },
	"count": func(met, _, _ int) value { return int64(met) },
}

func settled(found bool, lacking int) value {
	if found || lacking == 0 {
		return found
	}
	return nil
}

func (c *compiler) call(name string, args []ast.Node) term {
	conversion, converts := conversions[name]
	switch {
	case name == "string" && len(args) == 1 && c.writes:
		// The text "null" is fine to compare with, but must not be written into a field.
		return apply(text, func(v value) value { return toText(orElse(v, nil)) }, c.term(args[0]))
	case converts && len(args) == 1:
		return c.convert(conversion, c.term(args[0]))
	case name == "round" && len(args) == 1:
		return combine(number, round, c.typed(args[0], number), constant(number, int64(0)))
	case name == "round" && len(args) == 2:
		return combine(number, round, c.typed(args[0], number), c.typed(args[1], number))
	case name == "replace" && len(args) == 3:
		return replace(c.typed(args[0], text), c.typed(args[1], text), c.typed(args[2], text))
	case name == "kind" && len(args) == 1:
		return c.kindOf(args[0])
	case name == "violates" && (len(args) == 1 || len(args) == 2):
		return c.violates(args)
	case quantifiers[name] != nil && len(args) == 2:
		return quantify(quantifiers[name], c.typed(args[0], sequence), c.term(args[1]))
	case name == "now" && len(args) == 0:
		return term{kind: instant, eval: func(scope) value { return c.now() }}
	case name == "mentions" && len(args) > 0:
		return c.mentions(args)
	}
	known := slices.Concat(slices.Sorted(maps.Keys(conversions)), slices.Sorted(maps.Keys(quantifiers)), []string{"kind", "now", "mentions", "replace", "round", "violates"})
	if slices.Contains(known, name) {
		return c.fail("%s does not take %d arguments", name, len(args))
	}
	if meant, ok := suggest.Closest(name, known); ok {
		return c.fail("unknown function %s: did you mean %s?", name, meant)
	}
	return c.fail("unknown function %s (the functions are %s)", name, strings.Join(known, ", "))
}

func (c *compiler) convert(f conversion, arg term) term {
	if f.gives == instant {
		f.of = c.toTime
	}
	if arg.literal == nil {
		return apply(f.gives, f.of, arg)
	}
	v := f.of(arg.literal)
	if s, isText := arg.literal.(string); v == nil && isText && f.gives == instant {
		v = c.typedTime(s)
	}
	if v == nil {
		return c.fail("%q is not %s: write %s", show(arg.literal), f.gives, examples[f.gives])
	}
	return constant(f.gives, v)
}

func quantify(answer func(met, lacking, of int) value, over, condition term) term {
	return term{eval: func(s scope) value {
		all, ok := items(over.eval(s))
		if !ok {
			return nil
		}
		met, lacking := 0, 0
		for _, s.item = range all {
			if holds, known := condition.eval(s).(bool); !known {
				lacking++
			} else if holds {
				met++
			}
		}
		return answer(met, lacking, len(all))
	}}
}

func fromText[T string | bool](f func(string) T) func(value) value {
	return func(v value) value {
		if s, ok := v.(string); ok {
			return f(s)
		}
		return nil
	}
}

func toText(v value) value {
	if v == nil {
		return nil
	}
	return show(v)
}

func toNumber(v value) value {
	if s, ok := v.(string); ok {
		return parseNumber(strings.TrimSpace(s))
	}
	return v
}

func toInteger(v value) value {
	if r := rational(toNumber(v)); r != nil {
		return narrow(truncate(r))
	}
	return nil
}

func toFloat(v value) value {
	if n := toNumber(v); kindName(n) == "number" {
		return n
	}
	return nil
}

func replace(subject, old, replacement term) term {
	return term{kind: text, eval: func(s scope) value {
		in, isText := subject.eval(s).(string)
		from, isOld := old.eval(s).(string)
		to, isNew := replacement.eval(s).(string)
		if isText && isOld && isNew {
			return strings.ReplaceAll(in, from, to)
		}
		return nil
	}}
}

func length(v value) value {
	switch v := v.(type) {
	case string:
		return int64(utf8.RuneCountInString(v))
	case object:
		return int64(len(gjson.Parse(string(v)).Map()))
	case message.Table:
		return int64(len(v))
	}
	if all, ok := items(v); ok {
		return int64(len(all))
	}
	return nil
}

func toDuration(v value) value {
	s, _ := v.(string)
	if d, ok := typed.ParseDuration(s); ok {
		return d
	}
	return nil
}
