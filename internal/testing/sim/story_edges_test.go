package sim_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func TestAMarkKeepsNoBodyThatItsErrorEchoes(t *testing.T) {
	withCrew(t, func(c crew) {
		body := `{"name":"Åsa Olsen","diagnosis":"asthma","patient":7731902}`
		c.Broker.Publish(c.Name, "", dlq, amqp.Publishing{Body: []byte(strings.Replace(body, "Å", `\u00c5`, 1)), Headers: amqp.Table{
			"x-error-message": "ValueError: cannot parse body " + body, "x-failed-queue": billing,
		}})
		c.alice.Run(0, "cause", groupsOf(c.alice).Causes[0].ID, "--note", "ask the clinic")
		all := c.textOfRecord()
		for _, content := range []string{"Åsa", "Olsen", "asthma", "7731902"} {
			if bytes.Contains(all, []byte(content)) {
				c.t.Errorf("the record has %q", content)
			}
		}
		if !bytes.Contains(all, []byte(`"x-error-message":"ValueError: cannot parse body {`)) {
			c.t.Errorf("the example has lost the form of the error: %s", all)
		}
	})
}

func TestAFailureInOneVhostRegressesNothingInAnother(t *testing.T) {
	withCrew(t, func(c crew) {
		c.failWith("KeyError: no tariff", 3, time.Now())
		id := groupsOf(c.alice).Causes[0].ID
		time.Sleep(time.Minute)
		c.alice.Run(0, "cause", id, "--fixed")
		time.Sleep(time.Minute)
		staging := c.NewVhost(c.t)
		staging.Queue(dlq, "classic", nil)
		staging.Publish("", dlq, amqp.Publishing{Headers: amqp.Table{"x-error-message": "KeyError: no tariff", "x-failed-at": time.Now().Format(time.RFC3339)}})

		type told struct {
			State     string
			Count     int
			Elsewhere []told `json:"other_vhosts"`
		}
		got := sim.Decode[told](c.bob.Run(0, "cause", id, "--vhost", c.Name, "--vhost", staging.Name, "-o", "json"))
		if got.State != "new" || got.Count != 1 || len(got.Elsewhere) != 1 || got.Elsewhere[0].State != "fixed" || got.Elsewhere[0].Count != 3 {
			c.t.Fatalf("got %+v, want 1 that is new and 3 that are fixed", got)
		}
	})
}

func TestARegressionWithoutTimesOutlastsItsMessages(t *testing.T) {
	withCrew(t, func(c crew) {
		c.failWith("KeyError: no tariff", 3, time.Time{})
		id := groupsOf(c.alice).Causes[0].ID
		c.alice.Run(0, "cause", id, "--fixed")
		time.Sleep(time.Second)
		change(c.alice, "park", dlq, "--all")
		c.alice.Run(0, "undo", change(c.alice, "discard", "*.parked", "--all"), "--yes")
		change(c.alice, "discard", "*.parked", "--all")
		c.bob.Run(0, "cause", id).Says(id + "  fixed")
		c.failWith("KeyError: no tariff", 1, time.Time{})
		change(c.alice, "discard", dlq, "--all")
		c.bob.Run(0, "cause", id).Says(id + "  regressed")
	})
}

func TestImportedMessagesRegressNothing(t *testing.T) {
	withCrew(t, func(c crew) {
		c.failWith("KeyError: no tariff", 3, time.Time{})
		id, archive := groupsOf(c.alice).Causes[0].ID, "/old.jsonl"
		c.alice.Run(0, "export", dlq, "--out", archive)
		change(c.alice, "discard", dlq, "--all")
		time.Sleep(time.Second)
		c.alice.Run(0, "cause", id, "--fixed")
		time.Sleep(time.Second)
		change(c.alice, "import", archive, "--to-queue", dlq, "--all")
		c.stands(c.bob, "fixed")
	})
}

func TestAWatcherTellsOfARegressionWithoutTimesInAnotherQueue(t *testing.T) {
	withQueues(t, 2, func(t *testing.T, e outage) {
		m := e.Machine()
		e.fill(0, 1, "no database")
		m.Run(0, "cause", sim.Decode[grouping](m.Run(0, "groups", nth(0), "-o", "json")).Causes[0].ID, "--fixed")
		defer watching(m, e.on("new-cause"))()
		e.hears(time.Minute)
		e.fill(1, 2, "no database")
		e.hears(time.Minute, "has regressed")
		m.Run(0, "groups", nth(1)).Says("[regressed]")
	})
}

func TestAMuteResolvesNoAlert(t *testing.T) {
	withQueues(t, 1, func(t *testing.T, e outage) {
		m := e.Machine()
		e.fill(0, 1, "no database")
		id := sim.Decode[grouping](m.Run(0, "groups", nth(0), "-o", "json")).Causes[0].ID
		defer watching(m, e.on("older-than", "age = '10m'"))()
		e.hears(15*time.Minute, "older than")
		m.Run(0, "cause", id, "--mute", "1h")
		e.hears(2 * time.Hour)
		e.drain(0, 1)
		e.hears(10*time.Minute, "Resolved")
	})
}

// One event that is routed to two services fails in each under the same message_id.
func TestAnotherServicesCopyHasNotComeBack(t *testing.T) {
	for name, failedAt := range map[string]string{"dated": "1999-01-01T00:00:00Z", "undated": ""} {
		t.Run(name, func(t *testing.T) {
			withCrew(t, func(c crew) {
				for queue, service := range origins {
					c.Broker.Publish(c.Name, "", queue, amqp.Publishing{MessageId: "ORD-1", Headers: amqp.Table{
						"x-error-message": "KeyError: no tariff", "x-failed-queue": service, "x-failed-at": failedAt,
					}})
				}
				change(c.alice, "replay", dlq, "--all")
				out := c.bob.Run(0, "find", "ORD-1", "--history").Says("Now: it is in " + secondDLQ).Stdout
				if strings.Count(out, "failed in") != 2 || strings.LastIndex(out, "failed in") > strings.Index(out, "replayed from") {
					c.t.Fatalf("want two failures and then the replay:\n%s", out)
				}
			})
		})
	}
}

func TestAStoryNamesWhoResumedTheRun(t *testing.T) {
	for _, source := range []string{dlq, "--all-dlqs"} {
		t.Run(source, func(t *testing.T) {
			withCrew(t, func(c crew) {
				c.fail(30)
				killed(c.alice, "discard", source, "--all", "--note", "test orders")
				run := historyOf(c.alice)[0].Run
				time.Sleep(5 * time.Hour)
				resumedAt := time.Now()
				c.bob.Run(0, "resume", run, "--yes", "--note", "the night shift's")

				type move struct {
					At   time.Time
					Note string
				}
				type story struct{ Events []struct{ Move *move } }
				lastOf := func(n string) move {
					found := sim.Decode[[]story](c.alice.Run(0, "find", "--where", "body.n == "+n, "--history", "-o", "json"))
					return *found[0].Events[len(found[0].Events)-1].Move
				}
				if first := lastOf("0"); !first.At.Before(resumedAt) || first.Note != "test orders" {
					c.t.Errorf("the first message's move is %+v, want that of the run's start", first)
				}
				if last := lastOf("29"); last.At.Before(resumedAt) || last.Note != "the night shift's" {
					c.t.Errorf("the last message's move is %+v, want that of the resumption at %s", last, resumedAt)
				}
			})
		})
	}
}

func TestACauseSaysWhatItsLookHasSpent(t *testing.T) {
	withCrew(t, func(c crew) {
		c.Queue("mail.dlq", "quorum", amqp.Table{"x-delivery-limit": 20})
		c.Broker.Publish(c.Name, "", "mail.dlq", amqp.Publishing{Headers: amqp.Table{"x-error": "no mailbox"}})
		c.failWith("KeyError: no tariff", 1, time.Now())
		id := groupsOf(c.alice).Causes[0].ID
		c.alice.Run(0, "cause", id).Says("of 20 looks left")
	})
}
