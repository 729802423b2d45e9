package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// These tests are about runs over many queues whose world changes after the queues have been listed.

func (o *outage) left() (n int) {
	for _, service := range o.services {
		n += o.Depth(service + ".dlq")
	}
	return n
}

func TestSourcesShareTheRoomOfATargetThatWasFullAtFirst(t *testing.T) {
	o := oneOutage(t, 4, 90)
	o.Queue("small", "classic", amqp.Table{"x-max-length": 100})
	o.Publish("", "small", orders(0, 100)...)
	o.change(4, "replay", "*.dlq", "--all", "--to-queue", "small")
	o.Drain("small")
	if result, _ := o.change(3, "resume"); result.Moved != 100 {
		t.Errorf("the result is %+v", result)
	}
	brokertest.Eventually(t, "all 360 are in the sources or the target", func() bool { return o.left()+o.Depth("small") == 360 })
}

func TestSourcesShareTheRoomOfATargetThatWasBoundAfterThePlan(t *testing.T) {
	o := oneOutage(t, 4, 0)
	o.Exchange("work", "direct", nil)
	for _, service := range o.services {
		o.Bind(service, "work", service)
		o.Publish("work", service, orders(0, 90)...)
		o.Reject(service, 90)
		o.AwaitDepth(service+".dlq", 90)
	}
	o.run(0, "replay", "*.dlq", "--all", "--via-exchange", "--save-plan", "plan.json")
	o.Queue("small", "classic", amqp.Table{"x-max-length": 100})
	for _, service := range o.services {
		o.Bind("small", "work", service)
	}
	if result, _ := o.change(3, "apply", "plan.json"); result.Moved != 100 {
		t.Errorf("the result is %+v", result)
	}
}

func TestSourcesShareTheCanaryOfATargetThatWasMissingAtFirst(t *testing.T) {
	o := oneOutage(t, 3, 0)
	for n, service := range o.services {
		o.Publish("", service+".dlq", failedIn("late", fmt.Sprint("a", n), refusedRoot), failedIn("late", fmt.Sprint("b", n), refusedRoot))
	}
	o.change(3, "replay", "*.dlq", "--all", "--canary", "2", "--canary-wait", "700ms")
	o.addService("late", "classic", nil)
	seen := o.serve("late", false)
	if result, _ := o.change(3, "resume"); result.Moved != 2 {
		t.Errorf("the result is %+v", result)
	}
	o.awaitSeen("late", seen, []string{"a0", "b0"})
}

func TestAResumeLeavesWhatHasReplacedTheMessagesThatItNeverSaw(t *testing.T) {
	for name, sources := range map[string][]string{"many": {"*.dlq"}, "one": {"svc00.dlq"}} {
		t.Run(name, func(t *testing.T) {
			o := oneOutage(t, 2, 6)
			colleague := o.Channel()
			held := o.Hold(colleague, "svc00.dlq", 6)
			brokertest.Eventually(t, "the messages are seen to be held", func() bool { return o.start("peek", "svc00.dlq").wait().Code == 3 })
			o.change(3, slices.Concat([]string{"discard", "--all"}, sources)...)

			_ = held[5].Ack(true)
			_ = colleague.Close()
			o.Publish("", "svc00.dlq", orders(0, 6)...)
			_, out := o.change(3, "resume")
			out.Says("6 messages may have arrived since", "--dry-run")
			o.holds("svc00.dlq", ids(6))
		})
	}
}

func TestALimitCountsThroughQueuesThatAreDeeperThanTheCap(t *testing.T) {
	o := oneOutage(t, 4, 60)
	if result, _ := o.change(0, "replay", "*.dlq", "--where", `cause contains "refused"`, "--limit", "90", "--max-held", "30"); result.Moved != 90 {
		t.Errorf("the result is %+v", result)
	}
	o.holds("svc00", o.shared["svc00"])
	o.holds("svc01", o.shared["svc01"])
	o.holds("svc02", o.shared["svc02"][:10])
	o.untouched("svc03")
}

func TestAPlanThatSawOnlyASampleKeepsToItsLimit(t *testing.T) {
	o := oneOutage(t, 4, 60)
	screen := o.ui("replay", "*.dlq", "--where", `cause contains "refused"`, "--limit", "30", "--max-held", "15", "--rotate").sees("[y/N]")
	screen.press("y", enter).sees("Replayed").exits(0)
	if moved := 240 - o.left(); moved != 30 {
		t.Errorf("%d messages have moved", moved)
	}
}

func TestAGlobLeavesOutTheTarget(t *testing.T) {
	o := oneOutage(t, 3, 3)
	_, out := o.change(0, "replay", "*.dlq", "--all", "--to-queue", "svc01.dlq")
	if out.Says("svc01.dlq is left out"); strings.Count(out.Stderr, "has no consumers") != 1 {
		t.Errorf("want the warning once: %s", out)
	}
	o.change(0, "park", "svc01.dlq", "--limit", "1")
	o.change(0, "park", "svc01.*", "--all")
	o.AwaitDepth("svc01.parked", 9)
}

func TestARunAdvisesNoResumeThatCannotHelp(t *testing.T) {
	o := oneOutage(t, 3, 3)
	o.Queue("log", "stream", nil)
	o.run(3, "discard", "log", "svc00.dlq", "--all", "--yes").Says("log is a stream").Hides("acemq-tui resume")
	o.run(0, "resume").Says("nothing to resume")

	o.run(0, "discard", "*.dlq", "--all", "--save-plan", "plan.json")
	o.API("DELETE", "queues/"+o.Name+"/svc01.dlq", "", nil)
	o.Consume("svc02.dlq", 1, func(d amqp.Delivery) error { return d.Ack(false) })
	result, out := o.change(3, "apply", "plan.json")
	out.Says("resume " + result.Run + " --abandon")
	o.run(0, "history", result.Run).Says(`no queue or stream named "svc01.dlq"`)
	if again, _ := o.change(3, "resume"); result.Gone != 1 || again.Gone != 1 {
		t.Errorf("the results are %+v and %+v", result, again)
	}
	o.Queue("svc01.dlq", "classic", nil)
	o.run(0, "resume").Hides("read first")
}

func TestAdviceOnAnotherVhostNamesIt(t *testing.T) {
	here := oneOutage(t, 2, 3)
	there := newOutage(t, brokertest.Nodes(t)[0].NewVhost(t), 2, 3)
	there.setLimits(1, "svc01.dlq")
	cure := "acemq-tui protect --vhost " + there.Name + " svc01.dlq"
	both := []string{"--vhost", here.Name, "--vhost", there.Name}
	here.run(3, append(both, "doctor")...).Says(cure)
	if !there.AtLeast(4, 3) { // From then on, a look spends no delivery.
		here.run(3, append(both, "groups", "svc01.dlq", "--read-only")...).Says(cure)
		here.run(0, append(both, "groups", "svc01.dlq")...).Says("To need no renewal: " + cure)
	}
	discard, _ := here.change(0, "discard", "svc00.dlq", "--all", "--vhost", there.Name)
	here.run(4, "undo", discard.Run, "--yes").Says("--vhost " + there.Name).Hides("--force")
}
