package edit

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/text/suggest"
	"github.com/acemq/acemq-tui/message"
)

// Properties holds basic properties as text, by their snake_case names. An empty one is absent.
type Properties map[string]string

// UnmarshalJSON refuses a property that could not be set. It takes a number with or without quotes.
func (ps *Properties) UnmarshalJSON(data []byte) error {
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	*ps = Properties{}
	for name, value := range raw {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		(*ps)[name] = text
	}
	return ps.writeTo(new(message.Properties))
}

func propertiesOf(p message.Properties) Properties { return p.AsText() }

func (ps Properties) names() []string { return slices.Sorted(maps.Keys(ps)) }

func (ps Properties) writeTo(p *message.Properties) error {
	for name, value := range ps {
		if err := setProperty(p, name, value); err != nil {
			return fmt.Errorf("property %s: %w", name, err)
		}
	}
	return nil
}

var deliveryModes = map[string]uint8{"": 0, "1": 1, "transient": 1, "2": 2, "persistent": 2}

func setProperty(p *message.Properties, name, value string) (err error) {
	switch name {
	case "delivery_mode":
		var ok bool
		if p.DeliveryMode, ok = deliveryModes[value]; !ok {
			return errors.New("write 1 (transient) or 2 (persistent)")
		}
		return nil
	case "priority":
		n, err := strconv.ParseUint(value, 10, 8)
		p.Priority = uint8(n)
		if err != nil && value != "" {
			return errors.New("write a number from 0 to 255")
		}
		return nil
	case "timestamp":
		p.Timestamp = time.Time{}
		if value != "" {
			p.Timestamp, err = parseTime(value)
		}
		return err
	case "group_sequence":
		if _, err := strconv.ParseUint(value, 10, 32); value != "" && err != nil {
			return errors.New("write a number below 4,294,967,296")
		}
	case "absolute_expiry_time":
		if at, err := parseTime(value); value != "" && err != nil {
			return err
		} else if value != "" {
			value = at.UTC().Format(time.RFC3339Nano)
		}
	case "expiration":
		// The broker closes the channel on any other.
		const tenYears = 315_360_000_000
		if n, err := strconv.ParseUint(value, 10, 64); value != "" && (err != nil || n > tenYears) {
			return errors.New("write milliseconds, such as 60000, up to ten years")
		}
	}
	field, ok := p.Texts()[name]
	if !ok {
		known := propertiesOf(*p).names()
		if meant, ok := suggest.Closest(name, known); ok {
			return fmt.Errorf("there is none (did you mean %s?)", meant)
		}
		return fmt.Errorf("there is none (the properties are %s)", strings.Join(known, ", "))
	}
	if len(value) > maxShortString {
		return fmt.Errorf("it holds at most %d bytes", maxShortString)
	}
	*field = value
	return nil
}

func parseSetProperty(arg string) (envelopeEdit, error) {
	name, value, ok := strings.Cut(arg, "=")
	if !ok {
		return nil, errors.New("write name=value, or name= to remove it")
	}
	edit := func(m *message.Message) error { return Properties{name: value}.writeTo(&m.Properties) }
	return edit, edit(new(message.Message))
}
