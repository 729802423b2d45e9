package doctor

import (
	"context"
	"fmt"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/protect"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// readEnforcedLimits gives each queue the delivery limit that it really applies. That takes a wait only for a
// queue whose report disagrees with its policies.
func readEnforcedLimits(ctx context.Context, inventory *topology.Inventory) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	for i := range inventory.Queues {
		if q := &inventory.Queues[i]; topology.Stricter(q.ReportedLimit, q.DeliveryLimit) {
			group.Go(func() (err error) {
				q.Queue, err = inventory.Map.Enforced(ctx, q.Queue)
				return err
			})
		}
	}
	return group.Wait()
}

// checkProtection reports whether it has found that the queue's protection has lapsed.
func (c *queueCheck) checkProtection() bool {
	v := c.vhost
	lapse, lapsed := protect.Lapsed(c.Queue, v.Policies, v.protectedBefore[c.Name])
	beyondPolicy := c.beyondPolicy(deliveryLimit)
	if !lapsed || beyondPolicy && c.DeadLetters {
		return false
	}
	again := func(queues []string) remedy.Sentence {
		return remedy.Say("Run %s again, or this.", remedy.Protect(v.named, queues...))
	}
	switch {
	case beyondPolicy:
		c.catch(lapse.Problem)
	case lapse.Kind == protect.Undone:
		c.adviseEach(Error, lapse.Problem, again, cure{policy: c.Unlimiting(), protectable: true})
	default:
		fresh, _ := protect.Remedy(c.Queue, v.Policies)
		c.adviseEach(Warning, lapse.Problem, again, cure{other: v.set(userPolicy, fresh), protectable: true})
	}
	return true
}

// noteDeliveryLimit is for a queue that keeps failed messages, and drops those that are returned too often.
func (c *queueCheck) noteDeliveryLimit(limit int) {
	const destroys = "one look with any tool, even the management UI's, destroys it"
	feeder, mayArriveSpent := c.vhost.SpentFeeder(c.Name, limit)
	inherits := c.vhost.version != "" && topology.MayHave(c.vhost.version, topology.InheritedDeliveryCount)
	problem := func(feeder string) string {
		has := fmt.Sprintf("it keeps failed messages but has a delivery limit of %d", limit)
		switch {
		case inherits && mayArriveSpent:
			return has + fmt.Sprintf(", and on this broker a dead letter keeps its delivery count: one from %s can arrive with no delivery left, and then %s", feeder, destroys)
		case inherits:
			return has + ", and most tools spend one delivery with each look. On this broker a message also keeps the count that it had in another quorum queue, and if that leaves it no delivery, " + destroys
		case mayArriveSpent:
			return has + fmt.Sprintf(", and each look with any tool spends one delivery. From RabbitMQ 4.3 a dead letter from %s can arrive with none left, and then %s", feeder, destroys)
		}
		return has + ", and each look with any tool spends one delivery"
	}
	c.lift(problem(strconv.Quote(feeder)), deliveryLimit)
	noted := &c.problems[len(c.problems)-1]
	noted.general.problem = problem("its work queue")
	if inherits && mayArriveSpent {
		meanwhile := func(advice remedy.Sentence) remedy.Sentence {
			return remedy.Say("%s Until then, read it only with this tool and %s, which saves and renews such messages.",
				advice, remedy.Allow.Of(string(hazard.SpendDelivery)))
		}
		forAll := noted.general.advice
		noted.severity, noted.advice = Error, meanwhile(noted.advice)
		noted.general.advice = func(queues []string) remedy.Sentence { return meanwhile(forAll(queues)) }
	}
}
