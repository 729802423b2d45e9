package integration

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

func TestFiltersTakeWordsAndTimesAndPointOutSlips(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(84212, 3)...)
		s.run(0, "peek", dlq, "--where", "84213", "--columns", "body.n,origin").Says("body.n", "84213", billing, "1 matched").Hides("84212", "ERROR")
		before := time.Now().UTC().Add(-time.Hour).Format("15:04")
		if got := s.read("peek", dlq, "--where", fmt.Sprintf(`failed_at > %q && failed_at > "2h"`, before)); len(got) != 3 {
			t.Errorf("got %d messages", len(got))
		}
		for _, slip := range []string{"amount > 100", "error", "origin is billing"} {
			s.run(2, "discard", dlq, "--where", slip, "--yes")
		}
		s.run(0, "peek", dlq, "--where", `body.curency == "EURO"`).Says("did you mean body.currency?")
		s.run(0, "replay", dlq, "--where", `body.n == "84213"`, "--dry-run").Says("WARNING: no message could answer the filter", "body.n is a number")
		s.run(0, "discard", dlq, "--where", `body.currency > 5`, "--yes").Says("WARNING", "body.currency is text")
	})
}

func TestAParkingQueueIsAsDurableAsItsSource(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 2)...)
		s.change(0, "park", dlq, "--all")
		var source, parked struct{ Type string }
		s.API("GET", "queues/"+s.Name+"/"+dlq, "", &source)
		s.API("GET", "queues/"+s.Name+"/orders.parked", "", &parked)
		if parked != source {
			t.Errorf("the parking queue is %s, and its source %s", parked.Type, source.Type)
		}
		s.run(0, "peek", "orders.parked").Says("read 2 of 2").Hides("looks left")
		s.holds("orders.parked", ids(2))
	})
}

func TestQueuesCountsDeadLettersThatAreStuckAndALookNamesWhoHolds(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Queue("jobs", "quorum", amqp.Table{"x-dead-letter-exchange": "gone", "x-dead-letter-strategy": "at-least-once", "x-overflow": "reject-publish"})
		s.Publish("", "jobs", orders(0, 3)...)
		s.Reject("jobs", 3)
		s.fail(billing, orders(0, 2)...)
		s.Publish("", audit, orders(0, 1)...)
		s.Hold(s.Channel(), audit, 1)
		colleague := s.ui("open", dlq).sees("2 held")
		brokertest.Eventually(t, "the statistics have all three", func() bool {
			held, byOthers := s.start("peek", dlq).wait(), s.start("peek", audit).wait()
			return strings.Contains(held.Stderr, "another client (acemq-tui ") && strings.Contains(byOthers.Stderr, "user guest at") &&
				strings.Contains(s.run(0, "queues").Stdout, "3 dead letters stuck inside")
		})
		s.run(3, "peek", dlq).Says("user guest at 127.0.0.1", "--wait")
		s.run(3, "doctor").Says("pile up inside").Hides("every dead letter is dropped")
		colleague.quit()
	})
}

func TestNoBrokerSecretReachesATransform(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, amqp.Publishing{MessageId: "m0", Body: []byte("plain text")})
		s.configure("[profiles.other]\nurl = 'amqp://ops@127.0.0.1:1/'\npassword_env = 'OTHER_PASSWORD'\n")
		s.with("OTHER_PASSWORD=hunter2", "ACEMQ_PASSWORD=hunter2", "KEPT=yes").run(0, "replay", dlq, "--all", "--yes", "--transform", "env").Hides("shows in ps")
		if body := string(s.holds(billing, ids(1))[0].Body); strings.Contains(body, "guest:guest") || strings.Contains(body, "hunter2") || !strings.Contains(body, "KEPT=yes") {
			t.Errorf("the command's environment was\n%s", body)
		}
		s.run(0, "peek", dlq, "--url", s.URL()).Says("shows in ps", "password_file").Hides("guest:guest")
	})
}

// buriedRoot has a trace whose root lies far down.
func buriedRoot() amqp.Table {
	frames := strings.Repeat("\tat org.springframework.amqp.Listener.invoke(Listener.java:10)\n", 40)
	return amqp.Table{"x-exception-stacktrace": "org.springframework.amqp.ListenerExecutionFailedException: Listener threw exception\n" + frames +
		"Caused by: com.shop.billing.CardDeclined: no funds\n\tat com.shop.Billing.charge(Billing.java:42)\n" + frames}
}

func TestAPlanFoldsAFrameworksRewrites(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		faulted := orders(0, 1)
		faulted[0].Headers = amqp.Table{"MT-Reason": "fault"}
		for _, name := range []string{"ExceptionType", "Message", "Timestamp", "StackTrace", "ConsumerType", "MessageType", "RetryCount"} {
			faulted[0].Headers["MT-Fault-"+name] = "x"
		}
		s.fail(billing, faulted...)
		plan := []string{"replay", dlq, "--all", "--to-queue", billing, "--dry-run"}
		folded, whole := s.run(0, plan...), s.run(0, append(plan, "--verbose")...)
		if strings.Count(folded.Stdout, "remove MT-") != 1 || strings.Count(whole.Stdout, "remove MT-") < 3 {
			t.Errorf("%s\n%s", folded, whole)
		}
		ui := s.ui("open", dlq).sees("1 held").press("r").sees("x lists them").loses("remove MT-").press("x").sees("remove MT-")
		ui.press("t", "a queue", enter, dlq, enter).sees("name another with the t key").quit()
	})
}

func TestUIShowsTheRootFirstAndNamesWhatARunMoved(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		all := orders(0, 3)
		all[0].Headers = buriedRoot()
		s.fail(billing, all...)
		ui := s.ui("open", dlq).sees("3 held", "CardDeclined: no funds", "─ m0 ─")
		ui.press(enter).sees("1 Body").press("3").sees("Billing.java:42", "… 40 framework frames", "Inside org.springframework").press("C")
		if copied := ui.copied(); !strings.Contains(copied, "no funds") || json.Valid([]byte(copied)) {
			t.Errorf("copied %s", copied)
		}
		ui.press("z").sees("Listener.invoke").press(esc).sees("Causes")
		const wheelDown = "\x1b[<65;10;10M"
		ui.press(wheelDown).sees("─ m1 ─").press("d").sees("Discard 1 message").agrees().sees("Done: 1 message")
		ui.press("i").sees("acemq-tui discard orders.dlq --id ", "that were discarded", " m1").quit()
		if !strings.Contains(ui.output.String(), "\x1b[?1007h") {
			t.Error("the terminal was not asked to send the wheel as arrows")
		}
		ui.neverWrote("\x1b[?1000h", "\x1b[?1002h", "\x1b[?1003h")
	})
}

func TestUIHasChosenColumnsAndMarksCausesInTurn(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.twoCauses()
		ui := s.triage().press("C", "body.currency, body.n + 7000", enter).sees("body.currency", "EURO", "7001")
		ui.press("/body.curency == 1").sees("did you mean body.currency?").press(esc).sees("7001")
		ui.press(tab).sees("Messages of gateway").press(" ").sees("200 marked", "Messages of no such carrier").quit()
	})
}

func TestUIOffersToResumeARunWhoseTerminalWasLost(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.twoCauses()
		ui := s.triage().press(tab, "r").sees("Replay 200").press("r", "1", enter).sees("--rate 1").agrees().sees("to go")
		if err := ui.cmd.Process.Signal(syscall.SIGHUP); err != nil {
			t.Fatal(err)
		}
		ui.exits(130)
		s.ui().sees("The replay of orders.dlq is unfinished").press("r").sees("Resume the replay", "the terminal was lost").quit()
	})
}
