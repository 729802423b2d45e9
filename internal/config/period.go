package config

import (
	"fmt"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/text"
)

// Period is a length of time, written as "7d", "7 days" or "36h". Only 0 needs no unit.
type Period struct {
	time.Duration
	written string
}

var daysInWords = strings.NewReplacer(" ", "", "days", "d", "day", "d")

// UnmarshalText reads a period.
func (p *Period) UnmarshalText(written []byte) error {
	d, ok := text.ParseDuration(daysInWords.Replace(strings.ToLower(string(written))))
	if !ok || d < 0 {
		return fmt.Errorf(`%q is not a length of time: write it in quotes and with a unit, such as "7d" or "36h"`, written)
	}
	*p = Period{d, string(written)}
	return nil
}

// MarshalText writes the period as it was read.
func (p Period) MarshalText() ([]byte, error) { return []byte(p.written), nil }
