package text

import (
	"strings"
	"time"
)

var (
	zones  = []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", "Z07", " Z07"}
	clocks = []string{"15:04:05", "15:04"}
)

// ParseAgo reads 15m, -15m and "15m ago". It wants a unit, even of 0.
func ParseAgo(typed string) (time.Duration, bool) {
	typed = strings.TrimPrefix(strings.TrimSuffix(strings.ReplaceAll(typed, " ", ""), "ago"), "-")
	ago, ok := ParseDuration(typed)
	return ago, ok && typed != "0" && !strings.ContainsAny(typed, "+-")
}

// ParseTime reads a date, a time of day or both. A time of day is the first after start if that is set,
// and otherwise the latest up to now. It takes no zone's abbreviation but UTC: the others are ambiguous.
func ParseTime(typed string, now, start time.Time) (time.Time, bool) {
	typed = strings.Replace(strings.Replace(strings.ToUpper(typed), "UTC", "Z", 1), "T", " ", 1)
	if t, err := time.ParseInLocation(time.DateOnly, typed, now.Location()); err == nil {
		return t, true
	}
	for _, clock := range clocks {
		for _, zone := range zones {
			if t, err := time.ParseInLocation(time.DateOnly+" "+clock+zone, typed, now.Location()); err == nil {
				return t, true
			}
			if t, err := time.Parse(clock+zone, typed); err == nil {
				place := now.Location()
				if _, offset := t.Zone(); zone != "" {
					place = time.FixedZone("", offset)
				}
				return onADay(t, now.In(place), start), true
			}
		}
	}
	return time.Time{}, false
}

// onADay dates a time of day: the first after start if there is one, else the latest up to now.
func onADay(clock, now, start time.Time) time.Time {
	on := func(day time.Time, shift int) time.Time {
		year, month, date := day.In(now.Location()).Date()
		return time.Date(year, month, date+shift, clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), now.Location())
	}
	switch {
	case start.IsZero() && on(now, 0).After(now):
		return on(now, -1)
	case start.IsZero():
		return on(now, 0)
	case on(start, 0).Before(start.Truncate(time.Minute)) && !on(start, 1).After(now):
		return on(start, 1)
	}
	return on(start, 0)
}
