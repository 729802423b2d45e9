package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/config"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/format/schema"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/streams"
)

// These flag types refuse what an unset shell variable leaves behind. Taken as "not given",
// --where "" would select everything, --limit 0 lift the limit, and --profile "" reach another broker.

// value is a flag that has no default to show.
type value struct {
	kind string
	set  func(string) error
}

func (value) String() string       { return "" }
func (v value) Type() string       { return v.kind }
func (v value) Set(s string) error { return v.set(s) }

func notEmpty(s string) error {
	if s == "" {
		return errors.New("it is empty")
	}
	return nil
}

// name is a string that may not be empty.
func name(to *string) value {
	return value{"string", func(s string) error {
		*to = s
		return notEmpty(s)
	}}
}

// within adds a greatest age to a filter.
func within(where *string) value {
	return value{"duration", func(s string) error {
		if age, err := time.ParseDuration(s); err != nil || age <= 0 {
			return errors.New("write a duration, such as 10m or 2h")
		}
		return conjunction(where).Set(fmt.Sprintf("age < %q", s))
	}}
}

// note may be empty, since nothing depends on it.
func note(to *string) value {
	return value{"string", func(s string) error {
		*to = strings.TrimSpace(s)
		return plan.CheckNote(s)
	}}
}

// names is a repeatable name.
func names(to *[]string) value {
	return value{"stringArray", func(s string) error {
		*to = append(*to, s)
		return notEmpty(s)
	}}
}

// groupIDs refuses what no group is called, as it would select nothing without a word.
func groupIDs(to *[]string) value {
	return value{"stringArray", func(s string) error {
		for id := range strings.SplitSeq(s, ",") {
			id = strings.TrimSpace(id)
			if !cause.IsID(id) {
				return errors.New("an id is the 10 hex digits that groups shows; to select by text, use --where")
			}
			*to = append(*to, id)
		}
		return nil
	}}
}

// hazards is a repeatable hazard, or several with commas.
func hazards(to *hazard.Set) value {
	return value{"stringArray", func(s string) error {
		for written := range strings.SplitSeq(s, ",") {
			name, err := hazard.Parse(written)
			if err != nil {
				return err
			}
			*to = to.With(name)
		}
		return nil
	}}
}

// conjunction is a filter that, when repeated, narrows and does not replace.
func conjunction(to *string) value {
	return value{"string", func(s string) error {
		s = filter.OrWords(s)
		if *to != "" && s != "" {
			s = "(" + *to + ") && (" + s + ")"
		}
		return name(to).Set(s)
	}}
}

// schemaFile is a JSON Schema, which is read at once.
func schemaFile(to **schema.Source) value {
	return value{"string", func(path string) error {
		if *to != nil {
			return errors.New("there can be only one: join schemas in a file with allOf")
		} else if err := notEmpty(path); err != nil {
			return err
		}
		s, err := schema.Load(path)
		if err == nil {
			*to = &s.Source
		}
		return err
	}}
}

// optional is a string for which empty and not given differ.
func optional(to **string) value {
	return value{"string", func(s string) error {
		*to = &s
		return nil
	}}
}

func positive(to *int) value {
	return value{"int", func(s string) (err error) {
		if *to, err = strconv.Atoi(s); err != nil || *to < 1 {
			return errors.New("write a whole number from 1 up, without separators")
		}
		return nil
	}}
}

func zeroOrMore(to *int) value {
	return value{"int", func(s string) (err error) {
		if *to, err = strconv.Atoi(s); err != nil || *to < 0 {
			return errors.New("write a whole number without separators, or 0 for none")
		}
		return nil
	}}
}

func rate(to *float64) value {
	return value{"float", func(s string) (err error) {
		if *to, err = strconv.ParseFloat(strings.TrimSuffix(s, "/s"), 64); err != nil {
			return errors.New("write a number of messages a second, such as 200 or 0.5")
		}
		return nil
	}}
}

func size(to *int64) value {
	return value{"size", func(s string) error { return (*config.Size)(to).UnmarshalText([]byte(s)) }}
}

func percentage(to **float64) value {
	return value{"float", func(s string) error {
		percent, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(s, "%")), 64)
		if isPercentage := percent >= 0 && percent <= 100; err != nil || !isPercentage {
			return errors.New("write a percentage from 0 to 100")
		}
		*to = &percent
		return nil
	}}
}

// patience is a duration that is above zero once it has been given, even as 0s.
func patience(to *time.Duration) value {
	return value{"duration", func(s string) error {
		d, err := time.ParseDuration(s)
		if err != nil || d < 0 {
			return errors.New("write a time with its unit, such as 30s or 5m")
		}
		*to = max(d, time.Millisecond)
		return nil
	}}
}

func language(to *streams.Language) value {
	return value{"string", func(s string) (err error) {
		*to, err = streams.ParseLanguage(s)
		return err
	}}
}
