package filter

import (
	"reflect"
	"testing"
	"time"
)

func TestClockOf(t *testing.T) {
	for source, want := range map[string]Clock{
		`error contains "age" && body.age > 3`:   {},
		`age > "90m" && duration("2d") >= age`:   {Ages: []time.Duration{90 * time.Minute, 48 * time.Hour}},
		`date(body.due) < now()`:                 {Drifts: true},
		`age > "1h" || age > duration(body.ttl)`: {Ages: []time.Duration{time.Hour}, Drifts: true},
	} {
		if got := ClockOf(source); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", source, got, want)
		}
	}
}
