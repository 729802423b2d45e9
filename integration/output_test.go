package integration

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func TestEscapeBytesNeverReachTheTerminal(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		const evil = "\x1b]0;title\a\x1b[2J\u009b31m\u202e"
		origin, source := "work"+evil, "dead"+evil+".dlq"
		s.Queue(source, "classic", nil)
		s.Queue(origin, "classic", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": source})
		s.Publish("", origin,
			amqp.Publishing{MessageId: evil, Headers: amqp.Table{"x-error": evil, evil: evil}, Body: []byte(evil + "\x9b")},
			amqp.Publishing{MessageId: evil, Body: []byte(`{"a":"\u001b[2J` + "\u009b" + `"}`)})
		s.Reject(origin, 2)
		s.AwaitDepth(source, 2)

		for _, format := range []string{"table", "json", "jsonl"} {
			for _, args := range [][]string{
				{"queues"}, {"peek", source}, {"peek", source, "--full"}, {"groups", source}, {"groups", source, "--by", "text"},
				{"replay", source, "--all", "--set", "a=b", "--dry-run"}, {"replay", source, "--all", "--yes", "--redirect", origin + "=gone" + evil},
				{"peek", "no" + evil}, {"history"},
			} {
				s.start(append(args, "-o", format)...).wait().Says("2J").Hides("\x1b", "\a", "\u009b", "\u202e")
			}
		}
		result, _ := s.change(0, "replay", source, "--all")
		s.run(0, "history", result.Run).Says("2J").Hides("\x1b", "\a", "\u009b", "\u202e")
		if got := s.Drain(origin); string(got[0].Body) != evil+"\x9b" {
			t.Errorf("the body arrived as %q", got[0].Body)
		}
	})
}

func TestAWrongAddressGetsOneClearLine(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		url := func(password string, port int, vhost string) string {
			return fmt.Sprintf("amqp://guest:%s@127.0.0.1:%d/%s", password, port, vhost)
		}
		var running []*process
		var wants []string
		for want, args := range map[string][]string{
			"check the user name and password": {"peek", dlq, "--url", url("hunter2", s.Port, s.Name)},
			"password":                         {"queues", "--url", url("hunter2", s.Port, s.Name)},
			`no vhost "nowhere"`:               {"peek", dlq, "--url", url("guest", s.Port, "nowhere")},
			"check the host and port":          {"peek", dlq, "--url", url("hunter2", 1, s.Name)},
			"no AMQP answer":                   {"peek", dlq, "--url", url("hunter2", s.Port+1, s.Name)},
			`no queue or stream named "ordrs"`: {"peek", "ordrs"},
			`did you mean "orders.dlq"?`:       {"peek", "orders-dlq"},
			`did you mean "billing"?`:          {"replay", dlq, "--all", "--to-queue", "biling", "--yes"},
		} {
			running, wants = append(running, s.start(args...)), append(wants, want)
		}
		s.run(2, "replay", dlq, "--all", "--to", billing, "--yes").Says("--to-queue " + billing)
		s.write("saved.jsonl", "")
		s.run(1, "peek", "saved.jsonl").Says("--file saved.jsonl")
		for i, p := range running {
			out := p.wait().Exits(1).Says(wants[i]).Hides("hunter2", "guest:guest", "needs read permission")
			// A password in --url earns a note of its own.
			if lines := strings.Count(out.Stderr, "\n") - strings.Count(out.Stderr, "shows in ps"); lines != 1 || out.Stdout != "" {
				t.Errorf("want one line: %s", out)
			}
		}
	})
}

func TestWrongUsageNeedsNoBroker(t *testing.T) {
	t.Parallel()
	o := newOperator(t, nil)
	for want, args := range map[string][]string{
		"say which messages":        {"replay", "q", "--yes"},
		"origin":                    {"replay", "q", "--where", `orign == "x"`, "--yes"},
		"it is empty":               {"discard", "q", "--where", "", "--all", "--yes"},
		"from 1 up":                 {"discard", "q", "--limit", "0", "--all", "--yes"},
		"only one of":               {"replay", "q", "--all", "--to-queue", "a", "--via-exchange", "--yes"},
		"name the queue":            {"peek"},
		"needs quotes":              {"peek", "q", "--where", "size", ">", "5"},
		"quorum:N":                  {"peek", "q", "--assume", "quorum"},
		"table, json, jsonl or csv": {"queues", "-o", "yaml"},
		"unknown command":           {"amqp://guest:hunter2@host/"},
		"needs a terminal":          {},
		"mean --dry-run?":           {"replay", "q", "--all", "--dryrun"},
		"mean --where?":             {"peek", "q", "--filter", "size > 5"},
		"10 hex digits":             {"discard", "q", "--group", "336cd", "--yes"},
		"export SOURCE... --out":    {"export", "q", "saved.jsonl"},
		`--from "soon"`:             {"stream", "read", "s", "--from", "soon"},
		"comes before":              {"stream", "replay", "s", "--from", "9", "--to", "3", "--yes"},
		"apply PLAN":                {"apply"},
		"there are list, info":      {"stream", "lst"},
	} {
		o.run(2, args...).Says(want).Hides("hunter2")
	}
	for _, flag := range []string{"--from", "--to", "--by", "--url", "--profile", "--management-url", "--stream-address"} {
		o.run(2, "stream", "replay", "s", "--all", "--yes", flag, "").Says(flag, "it is empty")
	}
	o.run(4, "replay", "q", "--all").Says("--yes")
	o.run(4, "discard", "q", "--all", "--yes", "--read-only").Says("read-only")
}

// dumbTerminal runs a command on a pty that answers no query, and returns what it shows.
func dumbTerminal(t *testing.T, cmd *exec.Cmd) (keyboard *os.File, screen *transcript, wait func() int) {
	t.Helper()
	cmd.Env = append(cmd.Env, "TERM=xterm-256color")
	keyboard, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 100})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = keyboard.Close() })
	screen, copied := &transcript{}, make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(screen, keyboard) // It ends in EIO.
	}()
	return keyboard, screen, func() int {
		_ = cmd.Wait()
		<-copied
		return cmd.ProcessState.ExitCode()
	}
}

func TestACommandDoesNotQueryTheTerminal(t *testing.T) {
	t.Parallel()
	_, screen, wait := dumbTerminal(t, newOperator(t, nil).command("version"))
	if code := wait(); code != 0 || !strings.HasPrefix(screen.String(), "acemq-tui ") {
		t.Errorf("exit %d: %q", code, screen)
	}
}

func TestAListLeavesOutWhatItCanToFitTheTerminal(t *testing.T) {
	s := oneShop(t, "classic")
	const long = "a-service-whose-name-leaves-little-room-beside-it.dlq"
	s.Queue(long, "classic", nil)
	s.Publish("", long, orders(0, 2)...)
	s.fail(billing, orders(2, 1)...)
	s.run(0, "discard", long, "--limit", "1", "--yes")
	shown := func(command string) string {
		_, screen, wait := dumbTerminal(t, s.command(command))
		wait()
		return screen.String()
	}
	for command, columns := range map[string]struct{ kept, optional string }{"queues": {"HAZARDS", "FED BY"}, "history": {"MOVED", "IN DOUBT"}} {
		if screen := shown(command); !strings.Contains(screen, columns.kept) || strings.Contains(screen, columns.optional) {
			t.Errorf("on a terminal, %s shows:\n%s", command, screen)
		}
		if piped := s.run(0, command).Stdout; !strings.Contains(piped, columns.optional) {
			t.Errorf("in a pipe, %s prints:\n%s", command, piped)
		}
	}

	s.run(3, "replay", long, "--all", "--yes") // The message has no origin, and stays.
	if screen := shown("history"); !strings.Contains(screen, "STAYED") {
		t.Errorf("history hides that a message has stayed:\n%s", screen)
	}
}

func TestOnATerminalThePlanIsWhatRuns(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 300)...)
		for _, answer := range []string{"n", "y"} {
			keyboard, screen, wait := dumbTerminal(t, s.command("replay", dlq, "--where", "body.n >= 200", "--rate", "200"))
			brokertest.Eventually(t, "it asks", func() bool { return strings.Contains(screen.String(), "Replay 100 messages? [y/N]") })
			if answer == "y" {
				s.fail(billing, orders(300, 1)...) // It matches, but was not shown.
			}
			fmt.Fprintln(keyboard, answer)
			if code, bar := wait(), strings.Contains(screen.String(), "░"); (code == 0) != (answer == "y") || bar != (answer == "y") {
				t.Fatalf("answered %s, exit %d: %s", answer, code, screen)
			}
		}
		s.holds(billing, ids(300)[200:])
		s.holds(dlq, append(ids(200), "m300"))
	})
}

func TestQueuesFindsDeadLetterQueues(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.Queue("graveyard", "classic", nil)
		s.Queue("mail", "classic", nil)
		s.Queue("mail.parked", "classic", nil)
		s.API("PUT", "policies/"+s.Name+"/p", `{"pattern":"^mail$","definition":{"dead-letter-exchange":"","dead-letter-routing-key":"graveyard"}}`, nil)
		s.fail(billing, orders(0, 30)...)
		s.Publish("", "graveyard", orders(0, 2)...)

		type queue struct {
			Name     string
			Messages int
			FedBy    []string `json:"fed_by"`
		}
		const want = "[{orders.dlq 30 [billing shipping]} {graveyard 2 [mail]} {mail.parked 0 [mail]}]"
		brokertest.Eventually(t, "queues lists "+want, func() bool { return fmt.Sprint(sim.Decode[[]queue](s.run(0, "queues", "-o", "json"))) == want })
		s.run(0, "queues", "--all").Says(audit)
		s.run(0, "queues", "--fail-above", "30")
		s.run(3, "queues", "--fail-above", "29").Says("more than 29 messages in orders.dlq")
	})
}
