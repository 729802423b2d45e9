package cli

import (
	"errors"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/internal/config"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/filter"
)

// These flag types refuse what an unset shell variable leaves behind. Taken as "not given",
// --where "" would select everything, --limit 0 lift the limit, and --profile "" reach another broker.

var errEmpty = errors.New("it is empty")

// name is a string that may not be empty.
type name struct{ to *string }

func (n name) String() string { return *n.to }
func (name) Type() string     { return "string" }

func (n name) Set(s string) error {
	*n.to = s
	if s == "" {
		return errEmpty
	}
	return nil
}

// names is a repeatable name.
type names struct{ to *[]string }

func (names) String() string { return "" }
func (names) Type() string   { return "stringArray" }

func (n names) Set(s string) error {
	*n.to = append(*n.to, "")
	return name{&(*n.to)[len(*n.to)-1]}.Set(s)
}

// groupIDs refuses what no group is called, as it would select nothing without a word.
type groupIDs struct{ names }

func (g groupIDs) Set(s string) error {
	for id := range strings.SplitSeq(s, ",") {
		id = strings.TrimSpace(id)
		if !cause.IsID(id) {
			return errors.New("an id is the 10 hex digits that groups shows; to select by text, use --where")
		}
		*g.to = append(*g.to, id)
	}
	return nil
}

// hazards is a repeatable hazard, or several with commas.
type hazards struct{ to *hazard.Set }

func (hazards) String() string { return "" }
func (hazards) Type() string   { return "stringArray" }

func (h hazards) Set(s string) error {
	for written := range strings.SplitSeq(s, ",") {
		name, err := hazard.Parse(written)
		if err != nil {
			return err
		}
		*h.to = h.to.With(name)
	}
	return nil
}

// conjunction is a filter that, when repeated, narrows and does not replace.
type conjunction struct{ to *string }

func (c conjunction) String() string { return *c.to }
func (conjunction) Type() string     { return "string" }

func (c conjunction) Set(s string) error {
	s = filter.OrWords(s)
	if *c.to != "" && s != "" {
		s = "(" + *c.to + ") && (" + s + ")"
	}
	return name(c).Set(s)
}

// optional is a string for which empty and not given differ.
type optional struct{ to **string }

func (optional) String() string { return "" }
func (optional) Type() string   { return "string" }

func (o optional) Set(s string) error {
	*o.to = &s
	return nil
}

type positive struct{ to *int }

func (p positive) String() string { return strconv.Itoa(*p.to) }
func (positive) Type() string     { return "int" }

func (p positive) Set(s string) (err error) {
	*p.to, err = strconv.Atoi(s)
	if err != nil || *p.to < 1 {
		return errors.New("write a whole number from 1 up, without separators")
	}
	return nil
}

type rate struct{ to *float64 }

func (rate) String() string { return "" }
func (rate) Type() string   { return "float" }

func (r rate) Set(s string) (err error) {
	if *r.to, err = strconv.ParseFloat(strings.TrimSuffix(s, "/s"), 64); err != nil {
		return errors.New("write a number of messages a second, such as 200 or 0.5")
	}
	return nil
}

type size struct{ to *int64 }

func (size) String() string { return "" }
func (size) Type() string   { return "size" }

func (s size) Set(value string) error { return (*config.Size)(s.to).UnmarshalText([]byte(value)) }
