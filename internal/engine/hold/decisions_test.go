package hold

import (
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/message"
)

var twenty = topology.Known(20)

// prospect is a quorum queue with the default limit and nothing against a look.
func prospect() Conditions {
	p := Conditions{Feeder: topology.Absent[string](), Cure: remedy.Protect("", "orders.dlq")}
	p.Name, p.Type, p.DeliveryLimit, p.Depth.Ready = "orders.dlq", topology.Quorum, twenty, 100
	return p
}

func TestALookIsAdmittedOnlyWithAWayOut(t *testing.T) {
	const admitted Risk = 255
	cannot := errors.New("read-only")
	for name, c := range map[string]struct {
		change func(*Conditions)
		want   Risk
	}{
		"an ordinary queue":                    {func(*Conditions) {}, admitted},
		"no limit":                             {func(p *Conditions) { p.DeliveryLimit, p.NoRenewal = topology.Absent[int](), cannot }, admitted},
		"an empty queue":                       {func(p *Conditions) { p.Depth.Ready, p.NoRenewal = 0, cannot }, admitted},
		"a limit of 0":                         {func(p *Conditions) { p.DeliveryLimit = topology.Known(0) }, DropsAtOnce},
		"-1 as a limit":                        {func(p *Conditions) { p.DeliveryLimit = topology.Known(-1) }, DropsAtOnce},
		"fed by a quorum queue":                {func(p *Conditions) { p.Feeder = topology.Known("work") }, ArrivesSpent},
		"fed by nobody knows what":             {func(p *Conditions) { p.Feeder = topology.Fact[string]{} }, ArrivesSpent},
		"no renewal":                           {func(p *Conditions) { p.NoRenewal = cannot }, CannotRenew},
		"an alarm":                             {func(p *Conditions) { p.NoRenewal, p.Alarm, p.KnownCounts.Deliveries = cannot, true, 14 }, admitted},
		"an alarm with few left":               {func(p *Conditions) { p.NoRenewal, p.Alarm, p.KnownCounts.Deliveries = cannot, true, 15 }, CannotRenew},
		"one left, and a renewal ahead":        {func(p *Conditions) { p.KnownCounts.Deliveries = 19 }, admitted},
		"no renewal, where a nack is free":     {func(p *Conditions) { p.NoRenewal, p.Version = cannot, "4.3.5" }, admitted},
		"no renewal, and none left":            {func(p *Conditions) { p.NoRenewal, p.KnownCounts.Deliveries = cannot, 20 }, WouldDrop},
		"no renewal after a look that stopped": {func(p *Conditions) { p.NoRenewal, p.KnownCounts.Unreturnable = cannot, true }, WouldDrop},
		"none left":                            {func(p *Conditions) { p.KnownCounts.Deliveries = 20 }, MayBeSpent},
		"a failure with many left":             {func(p *Conditions) { p.KnownCounts = KnownCounts{Deliveries: 14, Failure: "full"} }, admitted},
		"a failure with few left":              {func(p *Conditions) { p.KnownCounts = KnownCounts{Deliveries: 15, Failure: "full"} }, FailedBefore},
		"a failure before any count":           {func(p *Conditions) { p.KnownCounts = KnownCounts{Deliveries: 1, Failure: "unreadable", Blind: true} }, FailedBefore},
	} {
		p := prospect()
		c.change(&p)
		got, err := admitted, Admit(p)
		if refusal, ok := errors.AsType[*LimitError](err); ok {
			got = refusal.Risk
		}
		if got != c.want || err != nil && (!problem.Refused(err) || !strings.Contains(err.Error(), "acemq-tui protect orders.dlq")) {
			t.Errorf("%s: risk %d, want %d: %v", name, got, c.want, err)
		}
		if refusal, ok := errors.AsType[*hazard.Refusal](err); ok {
			p.Allow = hazard.Set{refusal.Hazard}
			if err := Admit(p); err != nil {
				t.Errorf("%s, with %s accepted: %v", name, refusal.Hazard, err)
			}
		}
		p.Allow = hazard.Forced().With(hazard.SpendDelivery)
		if err := Admit(p); (err != nil) != (c.want == DropsAtOnce || c.want == WouldDrop) {
			t.Errorf("%s, with only a spent delivery accepted: %v", name, err)
		}
	}
}

func TestALookThatWouldReorderAQueueNeedsItsHazardNamed(t *testing.T) {
	live, delaying := prospect(), prospect()
	live.Live = true
	delaying.DelayedRetry = topology.DelaysAll
	for want, p := range map[hazard.Name]Conditions{hazard.LiveQueue: live, hazard.DelayedRetry: delaying} {
		if refusal, _ := errors.AsType[*hazard.Refusal](Admit(p)); refusal == nil || refusal.Hazard != want {
			t.Errorf("want %s, got %v", want, refusal)
		}
		p.Allow = hazard.Set{want}
		if err := Admit(p); err != nil {
			t.Errorf("with %s accepted: %v", want, err)
		}
	}
}

func TestNoOptionAdmitsAnUnknownLimit(t *testing.T) {
	p := prospect()
	p.DeliveryLimit, p.Allow = topology.Fact[int]{}, hazard.Set{hazard.DropSpent, hazard.SpendDelivery}
	if err := Admit(p); !errors.Is(err, ErrNeedsAssumption) {
		t.Errorf("got %v", err)
	}
}

func TestALeaseRenewsWhenFewDeliveriesAreLeft(t *testing.T) {
	for _, c := range []struct {
		Holding
		want Exit
	}{
		{Holding{Limit: twenty, Count: 9, Highest: 14, CanRenew: true}, Return},
		{Holding{Limit: twenty, Count: 9, Highest: 15, CanRenew: true}, Renew},
		{Holding{Limit: twenty, Count: 9, Highest: 21, CanRenew: true}, Renew},
		{Holding{Limit: twenty, Count: 9, Highest: 15}, ReturnNearLimit},
		{Holding{Limit: topology.Known(2), Count: 1, CanRenew: true}, Renew},
		{Holding{Limit: topology.Known(2), CanRenew: true}, Return},
		{Holding{Limit: topology.Absent[int](), Count: 9, Highest: 500, CanRenew: true}, Return},
	} {
		if got := ChooseExit(c.Holding); got != c.want {
			t.Errorf("%+v: exit %d, want %d", c.Holding, got, c.want)
		}
	}
}

func TestOnlyACountShowsMessagesToBeBack(t *testing.T) {
	missing := topology.Known[int]
	for _, c := range []struct {
		Count
		want ReturnResult
	}{
		{Count{Missing: missing(0)}, Back},
		{Count{Missing: missing(-3)}, Back},
		{Count{}, Uncounted},
		{Count{Missing: missing(4), Explained: true}, Uncounted},
		{Count{Missing: missing(4)}, Doubtful},
		{Count{Spent: 4, Missing: missing(4)}, Dropped},
		{Count{Spent: 4, Missing: missing(0)}, Doubtful},
		{Count{Spent: 4, Missing: missing(9), Explained: true}, Doubtful},
		{Count{Spent: 4}, Doubtful},
	} {
		if got := JudgeReturn(c.Count); got != c.want {
			t.Errorf("%+v: fate %d, want %d", c.Count, got, c.want)
		}
	}
}

func tally(covered bool, deliveries ...int) Observed {
	t := Observed{Covered: covered}
	for _, count := range deliveries {
		t.Add(twenty, count, true)
	}
	return t
}

func TestKnownCountsErrHighUntilALookHasCoveredTheQueue(t *testing.T) {
	before := KnownCounts{Deliveries: 9, Failure: "full"}
	for name, c := range map[string]struct{ got, want KnownCounts }{
		"before anything is seen":       {before.During(Observed{}), KnownCounts{Deliveries: 10}},
		"lower counts at the head":      {before.During(tally(false, 2)), KnownCounts{Deliveries: 10}},
		"higher counts at the head":     {before.During(tally(false, 2, 12)), KnownCounts{Deliveries: 13}},
		"all that was ever delivered":   {before.During(tally(true, 2)), KnownCounts{Deliveries: 3}},
		"counts from a previous queue":  {before.During(tally(true, 2, 21)), KnownCounts{Deliveries: 3}},
		"a renewal of everything":       {before.After(tally(true, 16), Observed{}, Way{}, ""), KnownCounts{}},
		"a renewal of the head":         {before.After(tally(false, 16), Observed{}, Way{}, ""), KnownCounts{Deliveries: 9}},
		"a failed renewal":              {before.After(tally(true, 16), tally(false, 16), Way{}, "no"), KnownCounts{Deliveries: 17, Failure: "no"}},
		"a loss before the first count": {before.AfterLoss(Observed{}, "no"), KnownCounts{Deliveries: 10, Failure: "no", Blind: true}},
	} {
		if c.got != c.want {
			t.Errorf("%s: %+v, want %+v", name, c.got, c.want)
		}
	}
}

func TestAComparisonOffersExactlyWhatIsMissing(t *testing.T) {
	type ids = map[message.ID]int
	still, dropped, moved, twins, movedLater := message.ID{1}, message.ID{2}, message.ID{3}, message.ID{4}, message.ID{5}
	copies := []CopyContents{
		{Saved: ids{still: 1, dropped: 1, moved: 1, twins: 3, movedLater: 1}, Moved: ids{moved: 1}},
		{Saved: ids{still: 1, dropped: 1, twins: 2}, Moved: ids{movedLater: 1}},
	}
	if got, want := Missing(copies, ids{still: 1, twins: 1}), (ids{dropped: 1, twins: 2}); !maps.Equal(got, want) {
		t.Errorf("missing %v, want %v", got, want)
	}
}

func TestALeaseThatNobodyUsesIsOverdue(t *testing.T) {
	began := time.Unix(1.7e9, 0)
	for _, c := range []struct {
		active, now time.Duration
		want        Reason
	}{
		{-time.Hour, 4 * time.Minute, ""},
		{-time.Hour, 6 * time.Minute, Idle},
		{5 * time.Minute, 9 * time.Minute, ""},
		{16 * time.Minute, 16 * time.Minute, PastDeadline},
	} {
		d := Deadlines{Began: began, Active: began.Add(c.active), HoldFor: 15 * time.Minute, IdleLimit: 5 * time.Minute}
		if got := d.Overdue(began.Add(c.now)); got != c.want {
			t.Errorf("active at %s, at %s: %q, want %q", c.active, c.now, got, c.want)
		}
	}
}

func TestMessagesAreReturnedInTheWayThatCostsLeast(t *testing.T) {
	limited, unlimited := topology.Known(20), topology.Absent[int]()
	for _, c := range []struct {
		version, assumed string
		limit            topology.Fact[int]
		retry            topology.DelayedRetry
		want             Way
	}{
		{version: "4.2.5", limit: limited, want: Way{}},
		{version: "4.3.5", limit: limited, want: Way{Nack: true}},
		{version: "4.3.5", limit: unlimited, want: Way{}},
		{version: "4.3.5", limit: limited, assumed: "quorum:20", want: Way{}},
		{version: "4.3.5", limit: limited, retry: topology.DelaysReturned, want: Way{}},
		{version: "4.3.5", limit: unlimited, retry: topology.DelaysFailed, want: Way{Nack: true}},
		{version: "4.3.5", limit: limited, retry: topology.DelaysAll, want: Way{Nack: true, Delayed: true}},
		{version: "2.4.0", limit: limited, want: Way{}},
		{version: "", limit: limited, retry: topology.DelaysFailed, want: Way{Delayed: true}},
	} {
		f := Facts{Queue: topology.Queue{Type: topology.Quorum, DelayedRetry: c.retry}, Version: c.version, Assumed: c.assumed}
		if got := ChooseReturn(f, c.limit); got != c.want {
			t.Errorf("%+v: %+v", c, got)
		}
	}
}

func TestAGlimpsedConsumerDoesNotExplainALossUnderAnAssumedLimit(t *testing.T) {
	for assumed, want := range map[string]ReturnResult{"": Uncounted, "quorum:unlimited": Doubtful} {
		l := &Lease{facts: Facts{Assumed: assumed}, ledger: &ledger{}}
		l.contended.Store(true)
		if got := JudgeReturn(Count{Missing: topology.Known(50), Explained: l.mayLoseOtherwise()}); got != want {
			t.Errorf("assuming %q, the fate is %v, want %v", assumed, got, want)
		}
	}
}
