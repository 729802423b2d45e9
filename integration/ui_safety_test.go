package integration

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/rs/zerolog"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// onOneNode is for what does not depend on the broker.
func onOneNode(t *testing.T, args amqp.Table) *shop {
	t.Parallel()
	return newShop(t, brokertest.Nodes(t)[0].NewVhost(t), "classic", args)
}

func TestUILosesTheBrokerAndRecovers(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.twoCauses()
		way := toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), "amqp", "127.0.0.1:0", fmt.Sprint("127.0.0.1:", s.Port))
		open := func() {
			if err := way.Start(); err != nil {
				t.Fatal(err)
			}
		}
		open()
		defer way.Stop()
		ui := s.with("ACEMQ_URL=amqp://guest:guest@" + way.Listen + "/" + s.Name).triage()

		way.Stop()
		ui.sees("DISCONNECTED", "released (the connection was lost)").press("G").sees("m299")
		ui.press(tab, "r").sees("no connection to the broker")
		s.AwaitDepth(dlq, 300)
		open()
		ui.loses("DISCONNECTED").sees("Replay 200 messages").agrees().sees("Done: 200 messages replayed")
		ui.press(enter).sees("200 moved out")
		// A quorum queue shuffles what a lost connection was holding.
		s.reckon(0).finds(billing, ledger.Of(ids(300)[100:]))

		// And in the middle of a run, so slow that nothing is in doubt.
		ui.press("R").sees("100 held", "no such carrier").press(tab, "r").sees("Replay 100").press("r0.01", enter).sees("at most 0.01").agrees().sees("1 · 99 to go")
		way.Stop()
		ui.sees("DISCONNECTED")
		open()
		ui.press("r0", enter).sees("Done: 100 messages replayed").press(enter).sees("released (the connection was lost)", "All 100 are dealt with").quit()
		s.reckon(0).finds(shipping, ledger.Of(ids(100)))
		s.holds(dlq, nil)
	})
}

func TestUISteersARunAndAsksBeforeQuitting(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.twoCauses()
		ui := s.triage().press(tab, "r").sees("Replay 200").press("r5", enter).sees("at most 5").agrees().sees("at most 5 a second", "billing has")
		ui.press("+").sees("at most 10 a second").press(" ").sees("Paused").press(enter).sees("the run is still going")
		ui.press("s").sees("Stopped:").press("r").sees("Resume the replay").agrees().sees("Running")
		ui.press("q").sees("Stop the run and quit?").press("n").loses("Stop the run").press(ctrlC).sees("Stop the run and quit?")
		ui.press("y").exits(3).sees("acemq-tui resume")

		ui = s.ui().sees(dlq).press("H").sees("STATE", "unfinished").press("r").sees("Resume the replay").agrees().sees("Running")
		if err := ui.cmd.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		ui.exits(130).sees("acemq-tui resume")

		ui = s.ui().sees(dlq).press("H").sees("STATE", "unfinished").press("r").sees("Resume the replay").agrees().sees("Running")
		ui.press("r0", enter).sees("Done: 200 messages replayed").quit()
		s.holds(billing, ids(300)[100:])
		s.holds(dlq, ids(100))
	})
}

func TestUIGivesTheMessagesBackOnEveryWayOut(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.twoCauses()
		signal := func(ui *terminal, signal syscall.Signal) {
			if err := ui.cmd.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			ui.exits(130)
		}
		for _, leave := range []func(*terminal){
			func(ui *terminal) { ui.press("/tim", ctrlC).exits(0) },
			func(ui *terminal) { signal(ui, syscall.SIGHUP) },
			func(ui *terminal) { signal(ui.press("e").sees("in the editor"), syscall.SIGTERM) },
			func(ui *terminal) { ui.press(esc).sees("Queues") },
			func(ui *terminal) { ui.press("L").sees("released (on request)") },
		} {
			ui := s.editingWith("echo in the editor; exec sleep 60").triage()
			s.AwaitDepth(dlq, 0)
			leave(ui)
			s.AwaitDepth(dlq, 300)
		}
		s.holds(dlq, ids(300))
	})
}

func TestUIWarnsBeforeHoldingAndLetsGoInTime(t *testing.T) {
	s := onOneNode(t, amqp.Table{"x-expires": 10_000})
	s.twoCauses()
	ui := s.ui("open", dlq).sees("Nothing is taken yet", "x-expires")
	s.AwaitDepth(dlq, 300)
	ui.press("y").sees("300 held").sees("released (held for as long as is safe)")
	ui.press("r").sees("Replay 1 message").agrees().sees("Done: 1 message replayed").quit()
	s.holds(shipping, ids(1))
	s.holds(dlq, ids(300)[1:])
}

func TestUIAsksWhatAQueueIsWithoutTheManagementAPI(t *testing.T) {
	s := onOneNode(t, nil)
	s.twoCauses()
	ui := s.with("ACEMQ_MANAGEMENT_URL=none").ui().sees("only the management API can list queues")
	ui.press("o", dlq, enter).sees("What kind of queue").press("quorum", enter).sees("quorum:unlimited", "✗")
	s.AwaitDepth(dlq, 300)
	ui.press(ctrlU, "classic", enter).sees("300 held").quit()
}

func TestUIHonoursProfiles(t *testing.T) {
	s := onOneNode(t, nil)
	all := orders(0, 300)
	for n := range all {
		all[n].Headers = amqp.Table{"x-error": "no such carrier", "token": "hunter2"}
	}
	s.fail(billing, all...)
	profile := fmt.Sprintf("url = %q\nmanagement_url = %q\n", s.URL(), s.ManagementURL())
	s.configure("[profiles.viewer]\nread_only = true\n" + profile +
		"[profiles.prod]\nprotected = true\nmask_headers = ['token']\nmask_body = ['currency']\n" + profile)

	ui := s.with("ACEMQ_URL=", "ACEMQ_MANAGEMENT_URL=").ui("--profile", "prod").sees("prod", "PRODUCTION", "300 failed")
	ui.press(enter).sees("300 held", `"currency":"***"`).press(enter).sees(`"currency": "***"`)
	ui.press("2G").sees("token", "***").press("5").sees(`"currency":"***"`).press("6").sees("The bytes are hidden")
	ui.press("e").sees("would show what this profile masks").press("r").sees("Replay 1 message")
	ui.agrees().sees("type: "+dlq).press("orders", enter).sees("that is not")
	s.AwaitDepth(billing, 0)
	ui.press(".dlq", enter).sees("Done: 1 message replayed").neverWrote("hunter2", "EURO")
	if d := s.holds(billing, ids(1))[0]; d.Headers["token"] != "hunter2" || string(d.Body) != string(all[0].Body) {
		t.Errorf("billing got %s with %v", d.Body, d.Headers)
	}

	ui.press(enter).sees("299 held").press(esc).sees("Queues").press("P").sees("viewer").press("view", enter).sees("READ-ONLY", "›"+dlq)
	ui.press(enter).sees("299 held", "m1").press("d").sees("Discard 1 message").press("y").sees("Not now: this profile is read-only").quit()
	s.holds(dlq, ids(300)[1:])
}

func TestUISearchesQueuesAndSwitchesVhost(t *testing.T) {
	s := onOneNode(t, nil)
	other := s.NewVhost(t)
	other.Queue("elsewhere.dlq", "classic", nil)
	ui := s.ui().sees(s.Name, audit, billing).press("/aud", enter).loses(billing).press("/nothing").sees("No queue has").press(up).sees("›" + audit)
	ui.press(enter, "V").sees("Vhost").press(other.Name, enter).sees("vhost "+other.Name, "elsewhere.dlq")
	ui.press(enter).sees("There are no messages here").quit()
}

func TestUIShowsTheDoctorsFindings(t *testing.T) {
	s := onOneNode(t, nil)
	ui := s.ui().sees(dlq).press("D").sees("No finding in 4 queues")
	s.Queue("leaky", "classic", amqp.Table{"x-dead-letter-exchange": "missing"})
	want := sim.Decode[struct{ Findings []struct{ Fix string } }](s.run(3, "doctor", "-o", "json")).Findings[0].Fix
	if got := ui.press("R").sees("error", "leaky").press("C").copied(); got != want {
		t.Errorf("copied %s, want %s", got, want)
	}
	ui.quit()
}

func TestUINamesAWrongSettingWithoutThePassword(t *testing.T) {
	s := onOneNode(t, nil)
	for url, says := range map[string]string{
		strings.Replace(s.URL(), "guest:guest", "guest:hunter2", 1): "password",
		s.URL() + "-missing":                "-missing",
		"amqp://guest:hunter2@127.0.0.1:1/": "cannot be reached",
	} {
		ui := s.with("ACEMQ_URL="+url).ui("open", dlq).sees("✗", says)
		ui.quit()
		ui.neverWrote("hunter2")
	}
	s.ui("open", "orders.dql").sees("no queue or stream named").quit()
}

func TestUIDrawsAnyMessageAsTextInAnyWindow(t *testing.T) {
	s := onOneNode(t, nil)
	const escapes, queue = "\x1b]0;title\a\x1b[31m\u009b2J\u202e", "red\x1b[31m.dlq"
	s.Queue(queue, "classic", nil)
	s.Publish("", queue,
		amqp.Publishing{MessageId: "id" + escapes, Body: []byte("body" + escapes), Headers: amqp.Table{"x-error": "error" + escapes, "name" + escapes: 1}},
		amqp.Publishing{MessageId: "注文", Body: []byte(strings.Repeat("支払い👩‍👩‍👧", 40)), Headers: amqp.Table{"x-error": strings.Repeat("失敗", 60)}},
		amqp.Publishing{MessageId: "cut", ContentType: "application/json", Body: []byte(`{"legible":tru`)},
		amqp.Publishing{
			MessageId: "large", ContentType: "application/json", Headers: amqp.Table{"long": strings.Repeat("h", 4995) + "stern"},
			Body: []byte(`{"lines":[` + strings.Repeat(`{"sku":"A-1","count":2},`, 45_000) + `{"sku":"needle"}]}`),
		})
	ui := s.with("NO_COLOR=1").ui().sees(`red\x1b[31m.dlq`, "4 failed").press(enter).sees("4 of 4 read", "4 held", `error\x1b]0;title\a`, "注文")
	for _, size := range [][2]int{{160, 48}, {61, 17}, {80, 24}} {
		ui.resize(size[0], size[1]).await("an unbroken frame", func() bool {
			ui.mu.Lock()
			defer ui.mu.Unlock()
			for y := 2; y < size[1]-1; y++ {
				if cell := ui.emulator.CellAt(size[0]-1, y); cell == nil || !strings.ContainsAny(cell.Content, "╮│┤╯") {
					return false
				}
			}
			return true
		})
	}
	ui.press(enter).sees(`id\x1b`).press("2").sees(`name\x1b`).press("3").sees("no stack trace").press("]]1").sees(`{"legible":tru`).press("]").sees(`"lines"`)
	ui.press("/NEEDLE", enter).sees(`"needle"`, "match 1 of 1").press("2/stern", enter).sees("hstern").quit()
	ui.neverWrote("\x1b]0;", "\x1b[31m", "\u009b", "\u202e")
	if colour := regexp.MustCompile(`\x1b\[(3|4|9|10)\d[\d;]*m`).FindString(ui.output.String()); colour != "" {
		t.Errorf("NO_COLOR let %q through", colour)
	}
}

func TestUIResumesWithTheHazardThatStoppedARun(t *testing.T) {
	s := oneShop(t, "classic")
	s.fail(billing, orders(0, 20)...)
	ui := s.ui("open", dlq).sees("20 held").press("a", "r").sees("Replay 20 messages", "C copy command")
	s.API("PUT", "policies/"+s.Name+"/full", `{"pattern":"^`+billing+`$","priority":9,"apply-to":"queues","definition":{"max-length":5}}`, nil)
	brokertest.Eventually(t, "the limit is in force", func() bool {
		var q struct{ Policy string }
		s.API("GET", "queues/"+s.Name+"/"+billing, "", &q)
		return q.Policy == "full"
	})
	ui.agrees().sees("15 of 20 stayed", "press F").loses("--allow").loses("next plan")
	ui.press("F").sees("Resume the replay", "full-target").agrees().sees("20 messages replayed").quit()
	s.holds(billing, ids(20)[15:])
}

func TestUIShowsANameThatLooksLikeAFlagAsItIs(t *testing.T) {
	const name = "billing--shared"
	s := oneShop(t, "classic")
	s.API("PUT", "queues/"+s.Name+"/"+name, `{"durable":true}`, nil)
	s.fail(billing, orders(0, 2)...)
	ui := s.ui("open", dlq).sees("2 held").press("a", "r").sees("Replay 2 messages")
	ui.press("t", "a queue", enter, name, enter).sees("2 × "+name, `queue "`+name+`" has no consumers`).loses("the S key").quit()
}
