package integration

import (
	"fmt"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func TestOneCauseInTwelveQueuesGoesHome(t *testing.T) {
	eachOutage(t, 12, 15, func(t *testing.T, o *outage) {
		found := sim.Decode[acrossQueues](o.run(0, "groups", "--all-dlqs", "-o", "json"))
		first := found.Causes[0]
		if first.Count != 120 || len(first.Queues) != 12 || len(found.Causes) != 13 || len(found.Groups) != 24 || found.Scanned != 180 {
			t.Fatalf("the causes are %+v", found)
		}
		if share := first.Queues[0]; share.Vhost != o.Name || share.Queue != "svc00.dlq" || share.Origin != "svc00" || share.Count != 10 {
			t.Errorf("the first share is %+v", share)
		}

		result, _ := o.change(0, "replay", "--all-dlqs", "--cause", first.ID)
		if result.Moved != 120 || result.Matched != 120 || result.Stayed != 0 {
			t.Errorf("the result is %+v", result)
		}
		for _, service := range o.services {
			o.holds(service, o.shared[service])
			o.holds(service+".dlq", o.own[service])
		}
		if runs := o.runs(); len(runs) != 1 || runs[0].Run != result.Run || runs[0].State != "finished" {
			t.Errorf("the history is %+v", runs)
		}
		o.run(0, "history", result.Run).Says("120 moved", "`svc11.dlq` | 10 matched, 10 moved", "--all-dlqs --cause "+first.ID)
	})
}

func TestARunOverManyQueuesSurvivesTwoKills(t *testing.T) {
	eachOutage(t, 12, 90, func(t *testing.T, o *outage) {
		result, kills := o.killAndResume(2, 720, "replay", "*.dlq", "--cause", o.firstCause(), "--rate", "300", "--yes")
		if kills != 2 || result.Moved != 720 || result.Stayed != 0 || len(o.runs()) != 1 {
			t.Errorf("after %d kills the result is %+v, and the history %+v", kills, result, o.runs())
		}
		count := o.reckon(kills, result)
		for _, service := range o.services {
			count.finds(service, ledger.Of(o.shared[service])).finds(service+".dlq", ledger.Of(o.own[service]))
		}
	})
}

func TestABrokenConsumerStopsOnlyItsOwnMessages(t *testing.T) {
	eachOutage(t, 12, 15, func(t *testing.T, o *outage) {
		// The broken service and a healthy one have messages in one more queue, which they share.
		const broken, healthy = "svc03", "svc04"
		o.Queue("shared.dlq", "quorum", nil)
		for n := range 6 {
			o.Publish("", "shared.dlq", failedIn(broken, fmt.Sprint("b", n), refusedRoot), failedIn(healthy, fmt.Sprint("h", n), refusedRoot))
		}
		seen := map[string]func() []string{}
		for _, service := range o.services {
			seen[service] = o.serve(service, service != broken)
		}
		result, out := o.change(3, "replay", "--all-dlqs", "--cause", o.firstCause(), "--canary", "2", "--canary-wait", "700ms")
		out.Says("the canary stopped "+broken, "acemq-tui resume "+result.Run)
		if result.Moved != 118 || result.Stayed != 14 {
			t.Errorf("the result is %+v: %s", result, out)
		}
		o.shared[healthy] = append([]string{"h0", "h1", "h2", "h3", "h4", "h5"}, o.shared[healthy]...)
		for _, service := range o.services {
			if service != broken {
				o.awaitSeen(service, seen[service], o.shared[service])
			}
		}
		o.awaitSeen(broken, seen[broken], []string{"b0", "b1"})
		o.holds("shared.dlq", []string{"b2", "b3", "b4", "b5"})
		o.AwaitDepth(broken+".dlq", 17)
	})
}

func TestTargetsThatFailIntoOneQueueHaveACanaryEach(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		o := &outage{shop: s}
		for n := 0; n < 20; n += 4 {
			s.fail(billing, orders(n, 2)...)
			s.fail(shipping, orders(n+2, 2)...)
		}
		failing, working := o.serve(billing, false), o.serve(shipping, true)
		result, _ := s.change(3, "replay", "--all-dlqs", "--all", "--canary", "3", "--canary-wait", "700ms")
		o.awaitSeen(billing, failing, []string{"m0", "m1", "m4"})
		o.awaitSeen(shipping, working, ids(20, func(n int) bool { return n%4 >= 2 }))
		if result.Moved != 13 || result.Stayed != 7 {
			t.Errorf("the result is %+v", result)
		}
	})
}

func TestSourcesShareTheRateAndATargetsRoom(t *testing.T) {
	o := oneOutage(t, 4, 15)
	o.Queue("small", "classic", amqp.Table{"x-max-length": 20})
	o.Queue("sink", "classic", nil)
	intoSmall := []string{"replay", "*.dlq", "--where", `cause contains "refused"`, "--to-queue", "small"}
	plan := sim.Decode[struct{ Moving, Stayed int }](o.run(0, append(intoSmall, "--dry-run", "-o", "json")...))
	result, _ := o.change(3, intoSmall...)
	if plan.Moving != 20 || plan.Stayed != 20 || result.Moved != 20 || result.Stayed != 20 {
		t.Errorf("the plan is %+v, and the result %+v", plan, result)
	}
	o.holds("small", slices.Concat(o.shared["svc00"], o.shared["svc01"]))

	// Four runs with a rate each would take a quarter of the time.
	start := time.Now()
	result, _ = o.change(0, "replay", "*.dlq", "--all", "--rate", "20")
	if took := time.Since(start); result.Moved != 40 || took < 1900*time.Millisecond {
		t.Errorf("%d messages took %s", result.Moved, took)
	}
}

func TestAResumeLeavesLaterArrivalsInQueuesThatItHadNotReached(t *testing.T) {
	o := oneOutage(t, 6, 60)
	j := o.tail()
	p := o.start("discard", "*.dlq", "--all", "--rate", "40", "--max-held", "240", "--yes")
	j.await(t, "the run is under way", func() bool { return len(j.settled) > 0 })
	o.run(4, "resume").Says("in progress")
	_ = p.Process.Kill()
	p.wait()

	o.Drain("svc05.dlq")
	o.Publish("", "svc05.dlq", orders(0, 60)...)
	result, _ := o.change(0, "resume", "--rate", "10000")
	if result.Moved != 300 || result.Gone != 60 {
		t.Errorf("the result is %+v", result)
	}
	o.holds("svc05.dlq", ids(60))
}

func TestWhatARunSendsIntoAnotherOfItsSourcesIsNotMovedAgain(t *testing.T) {
	o := oneOutage(t, 2, 6)
	o.Publish("", "svc00.dlq", failedIn("svc01.dlq", "hop", refusedRoot))
	if result, _ := o.change(0, "replay", "svc00.dlq", "svc01.dlq", "svc00.dlq", "--all"); result.Moved != 13 {
		t.Errorf("the result is %+v", result)
	}
	o.holds("svc01.dlq", []string{"hop"})
}

func TestUndoAndSavedPlansWorkOnTheWhole(t *testing.T) {
	eachOutage(t, 3, 6, func(t *testing.T, o *outage) {
		o.run(0, "discard", "*.dlq", "--cause", o.firstCause(), "--limit", "10", "--save-plan", "plan.json").Says("discard 10 messages", "svc02.dlq")
		o.Publish("", "svc00.dlq", failedIn("svc00", "late", refusedRoot))
		discard, _ := o.change(0, "apply", "plan.json")
		if saved := o.read("peek", "--run", discard.Run); discard.Moved != 10 || len(saved) != 10 {
			t.Fatalf("the result is %+v, with %d originals", discard, len(saved))
		}
		park, _ := o.change(0, "park", "--all-dlqs", "--all")
		o.AwaitDepth("svc02.parked", 4)
		for _, run := range []runResult{park, discard} {
			if undo, _ := o.change(0, "undo", run.Run); undo.Moved != run.Moved {
				t.Errorf("the undo of %+v is %+v", run, undo)
			}
			o.run(0, "undo", run.Run, "--yes").Says("already been undone")
		}
		o.holds("svc00.dlq", slices.Concat(o.own["svc00"], []string{"late"}, o.shared["svc00"]))
		o.holds("svc01.dlq", slices.Concat(o.own["svc01"], o.shared["svc01"]))
		if runs := o.runs(); len(runs) != 4 {
			t.Errorf("the history is %+v", runs)
		}
	})
}

func TestAQueueThatIsHeldOrRefusedStopsNoOther(t *testing.T) {
	o := oneOutage(t, 5, 6)
	colleague := o.Channel()
	o.Hold(colleague, "svc00.dlq", 6)
	o.Publish("", "svc02.dlq", orders(0, 20)...)
	limited := o.as("", ".*", "^(svc0[0-24].*|amq.default)$")

	out := limited.run(3, "groups", "*.dlq", "--max-held", "20", "-o", "json").Says("svc00.dlq: 6 held", "svc02.dlq: covered only", "svc03.dlq: ")
	if found := sim.Decode[acrossQueues](out); found.Scanned != 32 || len(found.Queues) != 5 || found.Queues[1].Error != "" || found.Queues[3].Error == "" {
		t.Errorf("the coverage is %+v", found)
	}

	result, _ := limited.change(3, "replay", "*.dlq", "--where", `cause contains "refused"`)
	if result.Moved != 12 {
		t.Errorf("the result is %+v", result)
	}
	_ = colleague.Close()
	o.AwaitDepth("svc00.dlq", 6)
	o.change(0, "resume")
	for _, service := range o.services {
		o.holds(service, o.shared[service])
	}
}

func TestAPlanNeverReachesAQueueThatItCouldNotRead(t *testing.T) {
	o := oneOutage(t, 3, 3)
	o.as("", ".*", "^svc0[01].*").run(3, "discard", "*.dlq", "--all", "--save-plan", "plan.json").Says("Not covered")
	if result, _ := o.change(3, "apply", "plan.json"); result.Moved != 6 {
		t.Errorf("the result is %+v", result)
	}
	o.run(0, "resume").Says("nothing to resume")
	o.untouched("svc02")
}

func TestAProtectedProfileAsksOnceForTheWholeSet(t *testing.T) {
	o := oneOutage(t, 2, 3)
	o.configure("[profiles.prod]\nprotected = true\n")
	prod := o.with("ACEMQ_PROFILE=prod")
	prod.run(4, "discard", "--all-dlqs", "--all", "--yes").Says("--confirm all-dlqs")
	prod.run(4, "discard", "--all-dlqs", "--all", "--yes", "--confirm", "svc00.dlq")
	o.run(4, "discard", "--all-dlqs", "--all", "--yes", "--read-only")
	o.run(1, "replay", "--all-dlqs", "--all", "--yes", "--to-queue", "nowhere").Says("does not exist")
	o.run(0, "resume").Says("nothing to resume")

	screen := prod.ui("replay", "--all-dlqs", "--all").sees("Plan: replay 6 messages", "Type all-dlqs")
	screen.press("all-dlqs", enter).sees("Replayed 6 of 6").exits(0)
	prod.run(4, "protect", "*.dlq", "--yes", "--confirm", "svc00.dlq")
	prod.run(0, "protect", "*.dlq", "--yes", "--confirm", "*.dlq").Says("Protected ", "svc01.dlq")
}

func TestTheSameNameInTwoVhostsIsTwoQueues(t *testing.T) {
	here := oneOutage(t, 2, 3)
	there := newOutage(t, brokertest.Nodes(t)[0].NewVhost(t), 2, 6)
	// A login of its own keeps --all-vhosts away from the vhosts of other tests.
	operator := here.as(".*", ".*", ".*")
	here.API("PUT", "permissions/"+there.Name+"/"+operator.login(), `{"configure":".*","write":".*","read":".*"}`, nil)

	if rows := sim.Decode[[]struct{ Vhost string }](operator.run(0, "queues", "--all-vhosts", "-o", "json")); len(rows) != 4 {
		t.Errorf("the queues are %+v", rows)
	}
	operator.start("doctor", "--all-vhosts").wait().Says("8 queues of 2 vhosts")
	operator.run(2, "stream", "list", "--all-vhosts").Says("one vhost")
	if found := operator.read("peek", "svc00.dlq", "--vhost", there.Name); len(found) != 6 {
		t.Errorf("peek has found %d messages", len(found))
	}
	if cause := sim.Decode[acrossQueues](operator.run(0, "groups", "svc01.dlq", "--all-vhosts", "-o", "json")).Causes[0]; cause.Count != 6 || len(cause.Queues) != 2 {
		t.Errorf("the first cause is %+v", cause)
	}
	discard, _ := operator.change(0, "discard", "svc01.dlq", "--vhost", here.Name, "--vhost", there.Name, "--all")
	operator.change(0, "undo", discard.Run)
	operator.change(0, "replay", "--all-dlqs", "--all-vhosts", "--where", `cause contains "refused"`)
	for _, o := range []*outage{here, there} {
		for _, service := range o.services {
			o.holds(service, o.shared[service])
			o.holds(service+".dlq", o.own[service])
		}
	}
}

func TestManyQueuesNeedNoMoreConnectionsOrChannelsThanOne(t *testing.T) {
	for name, ration := range map[string]func(*outage) *operator{
		"3 connections in the vhost": func(o *outage) *operator {
			o.limitConnections(3)
			return o.operator
		},
		"8 channels": func(o *outage) *operator { return o.withEightChannels() },
	} {
		t.Run(name, func(t *testing.T) {
			o := oneOutage(t, 6, 300)
			// A look at this queue ends in a renewal, which needs the third connection.
			o.setLimits(5, "svc01.dlq")
			rationed := ration(o)
			rationed.run(0, "groups", "--all-dlqs").Says("1,800 of 1,800 in 6 queues")
			rationed.run(0, "find", "svc05-299").Says("1 matched")
			rationed.change(0, "replay", "--all-dlqs", "--where", `cause contains "refused"`)
			for _, service := range o.services {
				o.holds(service, o.shared[service])
				o.holds(service+".dlq", o.own[service])
			}
		})
	}
}

func TestALoginsThreeConnectionsReachAnyNumberOfVhosts(t *testing.T) {
	here := oneOutage(t, 2, 3)
	operator, all := here.as(".*", ".*", ".*"), []*outage{here}
	for range 3 {
		there := newOutage(t, brokertest.Nodes(t)[0].NewVhost(t), 1, 3)
		here.API("PUT", "permissions/"+there.Name+"/"+operator.login(), `{"configure":".*","write":".*","read":".*"}`, nil)
		all = append(all, there)
	}
	here.API("PUT", "user-limits/"+operator.login()+"/max-connections", `{"value":3}`, nil)
	operator.run(0, "groups", "--all-dlqs", "--all-vhosts").Says("15 of 15 in 5 queues")
	operator.change(0, "replay", "--all-dlqs", "--all-vhosts", "--where", `cause contains "refused"`)
	for _, o := range all {
		o.holds("svc00", o.shared["svc00"])
	}
}
