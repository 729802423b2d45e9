package streams

import (
	"strings"
	"testing"
	"time"
)

var now = time.Date(2026, 12, 25, 3, 30, 0, 0, time.FixedZone("", 2*3600))

func TestParseRangeTakesWhatPeopleType(t *testing.T) {
	for _, tc := range []struct{ from, to, want string }{
		{"137", "412", "137 to 412"},
		{" 1,204,311 ", "", "1204311"},
		{"0", "0", "0 to 0"},
		{"2026-12-25T03:10:00Z", "", "2026-12-25 03:10:00 +00:00"},
		{"2026-12-25t03:10:00.25-05:00", "", "2026-12-25 03:10:00.25 -05:00"},
		{"2026-12-25 03:10", "", "2026-12-25 03:10:00 +02:00"},
		{"2026-12-25 03:10:07 UTC", "", "2026-12-25 03:10:07 +00:00"},
		{"2026-12-25 03:10:07,123", "", "2026-12-25 03:10:07.123 +02:00"},
		{"2026-12-24", "", "2026-12-24 00:00:00 +02:00"},
		{"3:10", "", "2026-12-25 03:10:00 +02:00"},
		{"23:50", "00:10", "2026-12-24 23:50:00 +02:00 to 2026-12-25 00:10:00 +02:00"},
		{"03:10", "04:00", "2026-12-25 03:10:00 +02:00 to 2026-12-25 04:00:00 +02:00"},
		{"01:00Z", "", "2026-12-25 01:00:00 +00:00"},
		{"15m", "90s", "2026-12-25 03:15:00 +02:00 to 2026-12-25 03:28:30 +02:00"},
		{"1d2h ago", "", "2026-12-24 01:30:00 +02:00"},
	} {
		r, err := ParseRange(tc.from, tc.to, 0, false, now)
		got := r.from.String()
		if tc.to != "" {
			got += " to " + r.to.String()
		}
		if err != nil || got != tc.want {
			t.Errorf("%q to %q: got %s, %v, want %s", tc.from, tc.to, got, err, tc.want)
		}
	}
	if r, err := ParseRange("FIRST", "last", 0, false, now); r != (Range{}) || err != nil {
		t.Errorf("first to last: %+v, %v", r, err)
	}
}

func TestParseRangeNamesTheMistake(t *testing.T) {
	for _, tc := range []struct {
		from, to string
		last     int
		follow   bool
		want     string
	}{
		{from: "-5", want: `--from "-5" is not`},
		{from: "-0", want: "is not"},
		{from: "01/02/2026", want: "is not"},
		{from: "03:10 EST", want: "is not"},
		{from: "99999999999999999999", want: "is not"},
		{to: "first", want: `--to "first" is not`},
		{from: "9", to: "5", want: "comes before"},
		{from: "03:10", to: "03:00", want: "comes before"},
		{from: "9", last: 5, want: "give one of them"},
		{to: "9", follow: true, want: "no end"},
		{last: -1, want: "1 or more"},
	} {
		if _, err := ParseRange(tc.from, tc.to, tc.last, tc.follow, now); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%+v: got %v", tc, err)
		}
	}
}

func TestToIncludesAllThatItNames(t *testing.T) {
	for _, tc := range []struct{ from, to, want string }{
		{"03:10", "03:10", "12-25 03:10:59.999"},
		{"03:10:30", "03:10", "12-25 03:10:59.999"},
		{"", "03:10+02:00", "12-25 03:10:59.999"},
		{"", "03:10:07", "12-25 03:10:07.999"},
		{"", "03:10:07.5", "12-25 03:10:07.5"},
		{"2026-12-24 12:00", "2026-12-24", "12-24 23:59:59.999"},
		{"", "10m", "12-25 03:20:00"},
	} {
		r, err := ParseRange(tc.from, tc.to, 0, false, now)
		if got := r.to.until.Format("01-02 15:04:05.999"); err != nil || got != tc.want {
			t.Errorf("%q to %q: got %s, %v, want %s", tc.from, tc.to, got, err, tc.want)
		}
	}
}
