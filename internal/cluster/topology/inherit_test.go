package topology

import "testing"

func TestOnlyLimitsThatAllowItLetAMessageArriveSpent(t *testing.T) {
	queue := func(name, queueType string, limit Fact[int], to ...string) Entry {
		return Entry{Queue: Queue{Name: name, Type: queueType, DeliveryLimit: limit, DeadLetters: true}, DeadLettersTo: Route{Queues: to}}
	}
	classic := func(name string, to ...string) Entry { return queue(name, Classic, Absent[int](), to...) }
	quorum := func(name string, limit int, to ...string) Entry { return queue(name, Quorum, Known(limit), to...) }
	unrouted := quorum("work", 20)
	unrouted.DeadLettersTo.Unknown = true
	for name, c := range map[string]struct {
		queues []Entry
		want   string
	}{
		"a classic feeder":           {[]Entry{classic("work", "dlq")}, ""},
		"the default limit":          {[]Entry{quorum("work", 20, "dlq")}, "work"},
		"one below":                  {[]Entry{quorum("work", 19, "dlq")}, "work"},
		"two below":                  {[]Entry{quorum("work", 18, "dlq")}, ""},
		"no limit":                   {[]Entry{queue("work", Quorum, Absent[int](), "dlq")}, "work"},
		"another queue's feeder":     {[]Entry{quorum("work", 20, "other")}, ""},
		"a route that is unknown":    {[]Entry{unrouted}, "work"},
		"through a delay queue":      {[]Entry{quorum("work", 20, "delay"), classic("delay", "dlq")}, "work"},
		"through a low limit":        {[]Entry{quorum("work", 20, "next"), quorum("next", 3, "dlq")}, "next"},
		"several low limits":         {[]Entry{quorum("a", 15, "dlq"), quorum("b", 15, "dlq")}, ""},
		"a retry loop that counts":   {[]Entry{quorum("work", 3, "delay", "dlq"), classic("delay", "work")}, "work"},
		"a retry loop that does not": {[]Entry{classic("work", "delay", "dlq"), classic("delay", "work"), quorum("low", 3, "dlq")}, ""},
	} {
		feeder, found := (&Inventory{Queues: c.queues}).SpentFeeder("dlq", 20)
		if found != (c.want != "") || found && feeder != c.want {
			t.Errorf("%s: %q, found: %t", name, feeder, found)
		}
	}
}
