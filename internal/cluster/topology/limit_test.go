package topology

import (
	"encoding/json"
	"testing"
)

func TestTheDeliveryLimitIsKnownAbsentOrUnknown(t *testing.T) {
	unlimited, unknown := Absent[int](), Fact[int]{}
	for _, c := range []struct {
		name, queueType                    string
		byDefault                          bool
		stated, argument, policy, operator string
		want                               Fact[int]
	}{
		{name: "classic", queueType: Classic, byDefault: true, want: unlimited},
		{name: "no type", want: unknown},
		{name: "an unfamiliar type", queueType: "jms", want: unknown},
		{name: "stated", queueType: Quorum, stated: "7", argument: "9", want: Known(7)},
		{name: "stated as unlimited", queueType: Quorum, stated: `"unlimited"`, want: unlimited},
		{name: "stated in unfamiliar words", queueType: Quorum, stated: `"some"`, want: unknown},
		{name: "the silent default", queueType: Quorum, byDefault: true, want: Known(20)},
		{name: "no default", queueType: Quorum, want: unlimited},
		{name: "lifted", queueType: Quorum, byDefault: true, policy: "-1", want: unlimited},
		{name: "lifted under an operator's limit", queueType: Quorum, byDefault: true, policy: "-1", operator: "5", want: Known(5)},
		{name: "lifted only by the operator", queueType: Quorum, byDefault: true, policy: "50", operator: "-1", want: Known(50)},
		{name: "the lowest", queueType: Quorum, argument: "9", policy: "3", operator: "5", want: Known(3)},
		{name: "-1 where it is a limit", queueType: Quorum, argument: "-1", policy: "3", want: Known(-1)},
		{name: "an argument that is no number", queueType: Quorum, argument: `"many"`, want: unknown},
	} {
		setting := func(key, value string) Settings {
			if value == "" {
				return nil
			}
			return Settings{key: json.RawMessage(value)}
		}
		everyQueue := func(limit string) []Policy {
			p := Policy{Name: "p", ApplyTo: "queues", Definition: setting(deliveryLimitKey, limit)}
			p.compile()
			return []Policy{p}
		}
		r := reported{Name: "q", Type: c.queueType, Arguments: setting("x-delivery-limit", c.argument), DeliveryLimit: setting("", c.stated)[""]}
		q := r.queue(&policies{user: everyQueue(c.policy), operator: everyQueue(c.operator), mayLimitByDefault: func() bool { return c.byDefault }})
		if q.DeliveryLimit != c.want {
			t.Errorf("%s: the limit is %+v, want %+v", c.name, q.DeliveryLimit, c.want)
		}
	}
}

func TestAVersionThatCannotBeReadHasEveryHazard(t *testing.T) {
	for version, want := range map[string][2]bool{
		"3.13.7": {false, false}, "4.0.9": {true, false}, "4.2.5": {true, false}, "4.3.0-rc.1": {true, true},
		"5.0.0": {true, true}, "": {true, true}, "2.4.1": {true, true}, "tanzu": {true, true},
	} {
		if got := [2]bool{MayHave(version, DefaultDeliveryLimit), MayHave(version, InheritedDeliveryCount)}; got != want {
			t.Errorf("%q: got %v, want %v", version, got, want)
		}
	}
}
