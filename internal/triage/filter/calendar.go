package filter

import (
	"strings"
	"time"

	typed "github.com/acemq/acemq-tui/internal/text"
)

// calendar says what now is, and in which zone a time without one lies. A run fixes both when it starts. Otherwise
// a resume an hour later, or on a laptop in another zone, would select other messages than were agreed.
type calendar struct {
	// fixed is zero while the clock runs.
	fixed time.Time
	zone  *time.Location
}

// calendarAt stops the clock, unless at is zero. A stored time has only its offset from UTC. If that is this machine's
// offset at that moment, the machine's zone is used, which also knows the offset on the other side of a change of clocks.
func calendarAt(at time.Time) calendar {
	_, stored := at.Zone()
	if _, local := at.Local().Zone(); at.IsZero() || local == stored {
		return calendar{at, time.Local}
	}
	return calendar{at, at.Location()}
}

func (c calendar) now() time.Time {
	if c.fixed.IsZero() {
		return time.Now()
	}
	return c.fixed.In(c.zone)
}

var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}

func (c calendar) toTime(v value) value {
	switch v := v.(type) {
	case time.Time:
		return v
	case string:
		for _, layout := range timeLayouts {
			if t, err := time.ParseInLocation(layout, strings.Replace(v, " ", "T", 1), c.zone); err == nil {
				return t
			}
		}
	}
	return nil
}

// typedTime reads a time as --from does. It is for what the operator wrote, and not for a message's
// fields, in which "18:40" says nothing of the day.
func (c calendar) typedTime(s string) value {
	now := c.now()
	if ago, ok := typed.ParseAgo(s); ok {
		return now.Add(-ago)
	}
	if t, ok := typed.ParseTime(s, now, time.Time{}); ok {
		return t
	}
	return nil
}
