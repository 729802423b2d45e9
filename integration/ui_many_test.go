package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

func TestUIReplaysTheLargestCauseOfAllQueuesInFourKeys(t *testing.T) {
	eachOutage(t, 12, 15, func(t *testing.T, o *outage) {
		ui := o.ui().sees("a all DLQs")
		for _, step := range [4]struct {
			key   string
			shows []string
		}{
			{"a", []string{"180 of 180 read in 12 queues", "These 120: in 12 queues", "QUEUE", "svc0"}},
			{tab, []string{"Messages of PSQLException"}},
			{"r", []string{"Replay 120 messages from 12 queues", "10 × svc00", "--all-dlqs --cause ", "│  y replay"}},
			{"y", []string{"Done: 120 messages replayed"}},
		} {
			ui.press(step.key).sees(step.shows...)
		}
		ui.press(enter).sees("120 moved out").loses("PSQLException").quit()
		for _, service := range o.services {
			o.holds(service, o.shared[service])
			o.holds(service+".dlq", o.own[service])
		}
		if runs := o.runs(); len(runs) != 1 {
			t.Errorf("the history is %+v", runs)
		}
	})
}

func TestUIOpensDiscardsAndProtectsOnlyTheMarkedQueues(t *testing.T) {
	o := oneOutage(t, 4, 6)
	o.configure("[profiles.prod]\nprotected = true\n")
	o.setLimits(9, "svc01.dlq", "svc03.dlq")
	o.Queue("svc10.dlq", "quorum", nil)
	o.Publish("", "svc10.dlq", failedIn("svc00", "unmarked", refusedRoot))

	ui := o.with("ACEMQ_PROFILE=prod").ui().sees("svc10.dlq")
	ui.press("/svc0", enter, "m").sees("4 marked").press("/", ctrlU, "svc02.dlq", enter, " ").sees("3 marked")
	ui.press("U").sees("Lift the delivery limits of 2 queues?").agrees().sees("type: svc01.dlq,svc03.dlq")
	ui.press("svc01.dlq,svc03.dlq", enter).sees("2 queues have no delivery limit now")
	o.run(0, "protect", "svc01.dlq", "svc03.dlq", "--dry-run").Hides("Plan")

	const whole = "svc00.dlq,svc01.dlq,svc03.dlq"
	ui.press(enter).sees("18 of 18 read in 3 queues").press(tab, "d").sees("Discard 12 messages from 3 queues")
	ui.agrees().sees("type: "+whole).press(whole, enter).sees("Done: 12 messages discarded")
	o.AwaitDepth("svc03.dlq", 2)
	ui.press("u").sees("Undo: put 12 messages back").agrees().sees("type: "+whole).press(whole, enter).sees("Done: 12 messages put back").quit()
	o.holds("svc03.dlq", slices.Concat(o.own["svc03"], o.shared["svc03"]))
	o.untouched("svc02")
	o.holds("svc10.dlq", []string{"unmarked"})
}

// setLimits gives quorum queues a delivery limit, whatever the version's default.
func (o *outage) setLimits(limit int, queues ...string) {
	o.API("PUT", "policies/"+o.Name+"/limits", fmt.Sprintf(`{"pattern":"^(%s)$","apply-to":"queues","definition":{"delivery-limit":%d}}`, strings.Join(queues, "|"), limit), nil)
}

func TestUISearchesTheMessagesFromTheOverview(t *testing.T) {
	o := oneOutage(t, 3, 6)
	// The same message lies in two queues, under one id.
	twin := failedIn("svc01", "needle-84213", refusedRoot)
	o.Queue("svc01.parked", "classic", nil)
	o.Publish("", "svc01.parked", twin)
	o.Publish("", "svc02.dlq", twin)
	o.Hold(o.Channel(), "svc00.dlq", 6)
	brokertest.Eventually(t, "the statistics show the held messages", func() bool {
		return strings.Contains(o.run(0, "queues", "-o", "jsonl").Stdout, `"held":6`)
	})

	ui := o.ui().sees("svc01.parked").press("/84213").sees("No queue has", "Enter search the messages")
	ui.press(enter).sees("2 found", "svc01.parked", "svc02.dlq", "1 queue not covered")
	ui.press("c").sees("Not covered", "svc00.dlq: 6 held by another client").press(esc).sees("Causes")
	ui.press("/", `queue == "svc02.dlq"`).sees("1 of 2 match").press(enter, "r").sees("Replay 1 message from svc02.dlq", "1 queue could not be read")
	ui.agrees().sees("Done: 1 message replayed").quit()
	o.holds("svc01", []string{twin.MessageId})
	o.holds("svc01.parked", []string{twin.MessageId})
	o.untouched("svc02")
}

// A queue that a command names gives up everything, and one that the UI has picked only its failures.
func TestUIsCommandForPickedQueuesLeavesLiveWork(t *testing.T) {
	for name, choose := range map[string]func(*terminal){
		"marks": func(ui *terminal) {
			ui.press("/overflow", enter, " ", "/", ctrlU, "svc00.dlq", enter, " ").sees("2 marked").press(enter)
		},
		"a search": func(ui *terminal) { ui.press("/needle").sees("search the messages").press(enter) },
	} {
		t.Run(name, func(t *testing.T) {
			o := oneOutage(t, 1, 3)
			o.Queue("overflow", "classic", nil)
			o.Queue("jobs", "classic", deadLettering("", "overflow"))
			o.Publish("", "svc00.dlq", failedIn("svc00", "needle-1", refusedRoot))
			o.Publish("", "overflow", failedIn("jobs", "needle-2", refusedRoot), amqp.Publishing{MessageId: "needle-live"})

			ui := o.ui().sees("overflow", "svc00.dlq")
			choose(ui)
			ui.sees("read in 2 queues").press("a", "d").sees("Discard", "live-queue", "C copy command")
			command := ui.press("C").copied()
			out, err := o.shell(command).CombinedOutput()
			if !strings.Contains(string(out), "live-queue") {
				t.Fatalf("%s has met no guard (%v): %s", command, err, out)
			}
			ui.quit()
			o.holds("overflow", []string{"needle-live"})
		})
	}
}

func TestUIAsksBeforeItReadsAMarkedWorkQueue(t *testing.T) {
	o := oneOutage(t, 1, 3)
	o.Publish("", "svc00", amqp.Publishing{MessageId: "live"})
	o.ui().sees("svc00.dlq").press("g  ").sees("2 marked").press(enter).sees("Look at queues that are in use?", "! svc00").press("n").quit()
	if o.holds("svc00", []string{"live"})[0].Redelivered {
		t.Error("the work queue was read")
	}
}

func TestUIShowsEachVhostsFailures(t *testing.T) {
	here := oneOutage(t, 1, 3)
	there := newOutage(t, brokertest.Nodes(t)[0].NewVhost(t), 2, 6)
	operator := here.as(".*", ".*", ".*")
	here.API("PUT", "permissions/"+there.Name+"/"+operator.login(), `{"configure":".*","write":".*","read":".*"}`, nil)
	brokertest.Eventually(t, "the statistics have the messages", func() bool {
		return !strings.Contains(operator.run(0, "queues", "--all-vhosts", "-o", "jsonl").Stdout, `"messages":0`)
	})

	ui := operator.ui().sees("svc00.dlq").press("V").sees("3 failed in 1 queue", "12 failed in 2 queues")
	ui.press(esc).loses("failed in").press("A").sees("15 of 15 read in 3 queues", "VHOST").quit()
}
