package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func toolIDs(messages []peeked) (all []string) {
	for _, m := range messages {
		all = append(all, m.ID)
	}
	slices.Sort(all)
	return all
}

func TestUndoPutsBackOnce(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		all := orders(0, 300)
		all[3], all[6] = all[0], all[0]
		s.fail(billing, all...)
		before := toolIDs(s.read("peek", dlq))

		s.run(0, "park", dlq, "--all", "--dry-run").Says(`"orders.parked" does not exist, and will be created`)
		s.run(1, "peek", "orders.parked")
		s.run(1, "park", dlq, "--all", "--yes", "--to-queue", "typo").Says("does not exist")
		for _, action := range []string{"discard", "park"} {
			result, _ := s.change(0, action, dlq, "--where", "body.third == 0")
			s.AwaitDepth(dlq, 200)
			for _, want := range []int{100, 0} {
				if undone, out := s.change(0, "undo", result.Run[:6]); undone.Moved != want {
					t.Fatalf("want %d put back: %s", want, out)
				}
			}
			if after := toolIDs(s.read("peek", dlq)); !slices.Equal(after, before) {
				t.Fatalf("after %s and undo the queue has other messages", action)
			}
			s.run(0, "history", result.Run).Says("## Run "+result.Run, "100 moved", "body.third == 0").Hides("guest:guest")
		}
		s.holds("orders.parked", nil)
		s.change(0, "replay", dlq, "--all")
		s.AwaitDepth(billing, 300)
	})
}

func TestAPlanWarnsOfAnInterruptedRun(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 300)...)
		p := s.start("replay", dlq, "--all", "--yes", "--rate", "10")
		brokertest.Eventually(t, "it is under way", func() bool { return s.Depth(billing) > 0 })
		_ = p.Process.Kill()
		p.wait()
		brokertest.Eventually(t, "the messages are back", func() bool { return s.Depth(dlq)+s.Depth(billing) >= 300 })
		s.run(0, "replay", dlq, "--all", "--dry-run").Says("was interrupted", "acemq-tui resume")
		s.change(0, "resume", "--rate", "5000")
		s.run(0, "replay", dlq, "--all", "--dry-run").Hides("was interrupted")
	})
}

func TestApplyRunsTheSetThatWasSaved(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 300)...)
		// The transform would give another answer if it ran again.
		s.write("currency", "EUR")
		s.run(0, "replay", dlq, "--where", "body.n < 20", "--transform", "sed s/EURO/$(cat currency)/", "--dry-run", "--save-plan", "plan.json")
		s.write("currency", "USD")
		s.change(0, "discard", dlq, "--limit", "5")
		late := orders(0, 1)
		late[0].MessageId = "late"
		s.fail(billing, late...)

		newOperator(t, s.NewVhost(t)).run(4, "apply", filepath.Join(s.home, "plan.json"), "--yes").Says("the plan is for vhost")
		result, out := s.change(0, "apply", "plan.json")
		if result.Moved != 15 || result.Gone != 5 {
			t.Errorf("result: %s", out)
		}
		if d := s.holds(billing, ids(20)[5:])[0]; !strings.Contains(string(d.Body), `"EUR"`) {
			t.Errorf("body %s", d.Body)
		}
		s.holds(dlq, append(ids(300)[20:], "late"))
	})
}

func TestASavedPlanReplacesOnlyAPlan(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 3)...)
		s.run(0, "export", dlq, "--out", "kept.jsonl")
		s.run(4, "discard", dlq, "--all", "--save-plan", "kept.jsonl").Says("is not a plan", "--force")
		s.run(0, "groups", "--file", "kept.jsonl").Says("3 of 3")
		for range 2 {
			s.run(0, "discard", dlq, "--all", "--save-plan", "plan.json")
		}
	})
}

// The fixture is frozen: every later release must run it, with the ids as they were computed then.
func TestAVersion1PlanStillApplies(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 3)...)
		plan, err := filepath.Abs("testdata/plan-v1.json")
		if err != nil {
			t.Fatal(err)
		}
		s.change(0, "apply", plan, "--force")
		if d := s.holds(billing, []string{"m0", "m2"})[1]; string(d.Body) != `{"n":2,"third":2,"currency":"EUR"}` || d.Headers["fixed"] != true {
			t.Errorf("body %s, headers %v", d.Body, d.Headers)
		}
	})
}

func TestExportAndImportKeepEveryType(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		all := orders(0, 300)
		for i := range all {
			all[i].Headers = everyHeaderType()
		}
		all[1].Body = []byte{0xff, 0, 1}
		s.fail(billing, all...)
		before := toolIDs(s.read("peek", dlq))
		s.run(0, "export", dlq, "--out", "all.jsonl.zst").Says("wrote 300 messages")
		s.run(4, "export", dlq, "--out", "all.jsonl.zst").Says("--force")
		s.holds(dlq, ids(300))

		file := filepath.Join(s.home, "all.jsonl.zst")
		offline := newOperator(t, nil)
		if !slices.Equal(toolIDs(offline.read("peek", "--file", file)), before) {
			t.Error("the archive has other ids than the queue")
		}
		s.change(0, "import", file, "--to-queue", dlq)
		if !slices.Equal(toolIDs(s.read("peek", dlq)), before) {
			t.Error("the import has other ids than the original")
		}
		imported := s.holds(dlq, ids(300))[0]
		for name, want := range everyHeaderType() {
			if got := imported.Headers[name]; !reflect.DeepEqual(got, want) {
				t.Errorf("header %s is %#v, want %#v", name, got, want)
			}
		}
		s.change(0, "replay", "--file", file, "--where", "body.third == 0")
		s.holds(billing, ids(300, func(n int) bool { return n%3 == 0 }))

		offline.run(0, "export", "--file", file, "--out", "plain.jsonl")
		plain, err := os.ReadFile(filepath.Join(offline.home, "plain.jsonl"))
		if err != nil {
			t.Fatal(err)
		}
		s.run(1, "import", s.write("bad.jsonl", string(plain)+"{oops\n"), "--to-queue", dlq, "--yes").Says("301")
		s.holds(dlq, nil)
	})
}

func TestACanaryStopsAReplayThatFailsAgain(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 1000)...)
		seen := s.consume(false)
		result, out := s.change(3, "replay", dlq, "--all", "--canary", "10", "--canary-wait", "1m")
		out.Says("failed again")
		s.AwaitDepth(dlq, 1000)
		if got := seen(); len(got) != 10 || result.Moved != 10 || result.Stayed != 990 {
			t.Errorf("the consumer had %d: %s", len(got), out)
		}
		s.holds(dlq, append(ids(1000)[10:], ids(10)...))
	})
}

func TestACanaryTellsNewFailuresFromItsOwn(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 300)...)
		s.run(3, "replay", dlq, "--all", "--yes", "--canary", "5", "--canary-wait", "100ms").Says("did not consume it")

		seen := s.consume(true)
		p := s.start("resume", "--canary-wait", "2s", "-o", "json")
		brokertest.Eventually(t, "the second canary is through", func() bool { return len(seen()) >= 10 })
		s.Publish("", dlq, orders(300, 3)...)
		if result := sim.Decode[runResult](p.wait().Exits(0)); result.Moved != 300 {
			t.Errorf("result: %+v", result)
		}
		s.holds(dlq, ids(303)[300:])
	})
}

func TestAFullTargetPausesTheRun(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 120)...)
		p := s.start("replay", dlq, "--all", "--yes", "--max-target-depth", "50")
		brokertest.Eventually(t, "it says that it waits", func() bool { return strings.Contains(p.stderr.String(), "billing has 50 messages ready") })
		if depth := s.Depth(billing); depth != 50 {
			t.Errorf("the target has %d", depth)
		}
		seen := s.consume(true)
		p.wait().Exits(0)
		brokertest.Eventually(t, "all have arrived", func() bool { return slices.Equal(seen(), ids(120)) })
	})
}

func TestTwoHostsShareAQueue(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		const count = 3000
		s.fail(billing, orders(0, count)...)
		args := []string{"replay", dlq, "--all", "--shared", "--yes", "--max-held", "100", "--rate", "600", "-o", "json"}
		hosts := []*process{s.start(args...), newOperator(t, s.Vhost).start(args...)}
		for _, p := range hosts {
			out := p.wait().Exits(0).Says("the order is not kept")
			if moved := sim.Decode[runResult](out).Moved; moved == 0 || moved == count {
				t.Errorf("one host did all the work: %s", out)
			}
		}
		got, want := idsOf(s.Drain(billing)), ids(count)
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) || s.Depth(dlq) != 0 {
			t.Errorf("%d arrived, %d stayed", len(got), s.Depth(dlq))
		}
	})
}

func TestASharedRunCanBeConfirmedAtThePrompt(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 300)...)
		s.run(2, "replay", dlq, "--all", "--shared", "--save-plan", "plan.json").Says("whichever it gets")
		keyboard, screen, wait := dumbTerminal(t, s.command("replay", dlq, "--all", "--shared", "--max-held", "100"))
		brokertest.Eventually(t, "it asks", func() bool { return strings.Contains(screen.String(), "[y/N]") })
		fmt.Fprintln(keyboard, "y")
		if code := wait(); code != 0 || s.Depth(billing) != 300 || s.Depth(dlq) != 0 {
			t.Errorf("exit %d, %d arrived: %s", code, s.Depth(billing), screen)
		}
	})
}

func TestTheDemoIncidentCanBeWorkedThrough(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		const source = "acemq-demo.orders.dlq"
		type groups struct {
			Scanned, Total int
			Groups         []struct {
				ID, Cause, Origin string
				Count             int
			}
		}
		o := newOperator(t, v)
		v.Queue("mine", "classic", nil)
		v.Publish("", "mine", amqp.Publishing{})
		o.run(0, "demo", "--seed-only")
		causes := sim.Decode[groups](o.run(0, "groups", source, "-o", "json"))
		if len(causes.Groups) != 5 || causes.Scanned != 1100 || causes.Total != 1100 {
			t.Fatalf("groups: %+v", causes)
		}
		o.run(0, "demo", "--out", "demo.jsonl")
		if offline := sim.Decode[groups](o.run(0, "groups", "--file", "demo.jsonl", "-o", "json")); !reflect.DeepEqual(offline, causes) {
			t.Errorf("as a file: %+v", offline)
		}

		consumers := o.start("demo", "--serve")
		o.run(0, "groups", source).Says("620 messages", "124 distinct")
		o.change(0, "replay", source, "--group", causes.Groups[0].ID, "--unique-by", "identity", "--discard-superseded")
		o.run(3, "verify", "--wait", "1m").Says("sent 124 messages", "came back", "not seen again")
		o.change(0, "discard", source, "--where", "replays > 0")
		o.change(3, "replay", source, "--group", causes.Groups[1].ID, "--canary", "5", "--canary-wait", "1m")
		v.AwaitDepth(source, 1100-causes.Groups[0].Count)
		o.change(0, "replay", source, "--where", `body.currency == "EURO"`, "--set", "currency=EUR")
		v.AwaitDepth("acemq-demo.billing", 0)
		v.AwaitDepth(source, 1100-causes.Groups[0].Count-causes.Groups[1].Count)

		const everything = "acemq-demo.*.dlq"
		first := sim.Decode[acrossQueues](o.run(0, "groups", everything, "-o", "json")).Causes[0]
		if first.Count != 1200 || len(first.Queues) != 12 || !strings.Contains(first.Cause, "pg-main refused") {
			t.Errorf("the first cause is %+v", first)
		}
		o.run(0, "groups", "acemq-demo.returns.dlq").Says("clue", "body.amount", "body.currency")
		o.change(0, "replay", everything, "--cause", first.ID)
		o.change(0, "park", "acemq-demo.returns.dlq", "--all")
		for _, share := range first.Queues {
			v.AwaitDepth(share.Origin, 0)
			v.AwaitDepth(share.Queue, 0)
		}
		_ = consumers.Process.Signal(os.Interrupt)
		consumers.wait()

		o.run(0, "demo", "--clean")
		var left []struct{ Name string }
		v.API("GET", "queues/"+v.Name, "", &left)
		if fmt.Sprint(left) != "[{mine}]" || v.Depth("mine") != 1 {
			t.Errorf("left: %v", left)
		}
	})
}
