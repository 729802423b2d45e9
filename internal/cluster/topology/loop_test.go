package topology

import "testing"

func TestALoopIsToldFromOtherRedeliveries(t *testing.T) {
	type each = [intervals]int64
	for name, c := range map[string]struct {
		deliveries
		loops, steady bool
	}{
		"a tight loop that has just begun":           {deliveries{each{900}, each{901}, 1}, true, false},
		"a slow loop in a consumer that holds many":  {deliveries{each{5, 4, 5}, each{5, 4, 5}, 100}, true, true},
		"a loop that has ended":                      {deliveries{each{0, 900, 900}, each{0, 900, 900}, 0}, false, false},
		"a consumer fills up with what a look left":  {deliveries{each{100}, each{100}, 100}, false, false},
		"a consumer works through what a look left":  {deliveries{each{50, 50, 50}, each{1, 1, 1}, 20}, false, false},
		"a consumer rejects fresh messages for good": {deliveries{each{}, each{50, 50, 50}, 1}, false, false},
		"one retry": {deliveries{each{1}, each{1}, 0}, false, false},
	} {
		if c.deliveries.loops() != c.loops || c.returnsSteadily() != c.steady {
			t.Errorf("%s: got %t and %t", name, c.deliveries.loops(), c.returnsSteadily())
		}
	}
}
