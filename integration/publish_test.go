package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	amqp10 "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/amqp"
	entries "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/message"
	library "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// pipe is run with something on standard input.
func (o *operator) pipe(input string, code int, args ...string) output {
	o.tb.Helper()
	p := &process{Cmd: o.command(args...), tb: o.tb}
	p.Stdin, p.Stdout, p.Stderr = strings.NewReader(input), &p.stdout, &p.stderr
	if err := p.Start(); err != nil {
		o.tb.Fatal(err)
	}
	return p.wait().Exits(code)
}

func TestPublishSendsOneMessageAsItWasGiven(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		const binaryBody = "\xef\xbb\xbf\x00\xff\r\n"
		s.write("body.bin", binaryBody)
		result, _ := s.change(0, "publish", "--to-queue", billing, "--body", `{"n":1}`,
			"--set-header", "tenant=acme", "--set-header", "tries:=-5", "--set-property", "message_id=m0")
		s.run(0, "publish", "--to-queue", billing, "--body-file", "body.bin", "--set-property", "message_id=m1", "--yes").Says("byte order mark", "confirmed")
		s.pipe("piped\n", 0, "publish", "--to-exchange", "events", "--routing-key", keys[billing], "--body-file", "-", "--set-property", "message_id=m2", "--yes")
		got := s.holds(billing, ids(3))
		if d := got[0]; string(d.Body) != `{"n":1}` || d.DeliveryMode != amqp.Persistent || len(d.Headers) != 2 || d.Headers["tenant"] != "acme" {
			t.Errorf("got %+v", d)
		}
		if string(got[1].Body) != binaryBody || string(got[2].Body) != "piped\n" || result.Moved != 1 {
			t.Errorf("got %q and %q, after %+v", got[1].Body, got[2].Body, result)
		}
		s.holds(audit, []string{"m2"})
		s.run(0, "history", result.Run).Says("publish of `billing`", "1 moved", "`m0`").Hides("acme")
	})
}

func TestPublishHasTheUsualGuards(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		publish := func(code int, args ...string) output {
			t.Helper()
			return s.run(code, append([]string{"publish", "--body", "x"}, args...)...)
		}
		s.Queue("drops", "classic", amqp.Table{"x-max-length": 1})
		s.Queue("refuses", "classic", amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"})
		s.Publish("", "drops", orders(0, 1)...)
		s.Publish("", "refuses", orders(0, 1)...)
		publish(0, "--to-exchange", "events", "--routing-key", keys[billing], "--dry-run").Says("reaches audit, billing", "Nothing was changed")
		publish(4, "--to-queue", billing).Says("--yes")
		publish(4, "--to-queue", billing, "--yes", "--read-only")
		publish(2, "--yes").Says("say where to")
		publish(2, "--to-queue", billing, "--routing-key", "k", "--yes")
		publish(1, "--to-queue", "biling", "--yes").Says("does not exist", billing)
		publish(1, "--to-exchange", "dlx", "--routing-key", "none", "--yes").Says("unroutable")
		publish(1, "--to-exchange", "dlx", "--routing-key", "none", "--yes", "--management-url", "none", "--allow", "unknown-route").Says("unroutable")
		publish(4, "--to-queue", "drops", "--yes").Says("--allow full-target")
		publish(1, "--to-queue", "refuses", "--yes", "--force").Says("nack")
		s.pipe("", 2, "publish", "--to-queue", billing, "--body-file", "-", "--yes").Says("nothing to read")
		s.as("", "", ".*").run(1, "publish", "--body", "x", "--to-queue", billing, "--yes").Says("write permission")
		s.configure("default_profile = 'prod'\n[profiles.prod]\nprotected = true\n")
		publish(4, "--to-queue", billing, "--yes").Says("--confirm billing")
		s.holds(billing, nil)
		s.holds("drops", ids(1))
		publish(0, "--to-queue", billing, "--yes", "--confirm", billing)
	})
}

func TestPublishRoutesInASuperStreamAsTheStreamClientDoes(t *testing.T) {
	eachSuperStream(t, func(t *testing.T, s superShop) {
		for _, key := range []string{"customer-7", "customer-8", "1"} {
			want, _ := library.NewHashRoutingStrategy(func(entries.StreamMessage) string { return key }).Route(amqp10.NewMessage(nil), partitions)
			s.run(0, "publish", "--to-stream", "orders", "--routing-key", key, "--body", key, "--yes").Hides("AMQP 0-9-1")
			if !slices.ContainsFunc(s.read("stream", "read", want[0]), func(m peeked) bool { return m.Text == key }) {
				t.Errorf("%s is not in %s", key, want[0])
			}
		}
		s.run(0, "publish", "--to-exchange", "orders", "--routing-key", "2", "--body", "x", "--dry-run").Says("orders-2 by its binding")
		s.run(0, "publish", "--to-stream", "orders", "--routing-key", "注文-9", "--client", "python", "--body", "x", "--dry-run").Says("orders-0 by its hash")
		s.run(2, "publish", "--to-queue", "orders", "--body", "x", "--yes").Says("--routing-key")
		s.run(1, "publish", "--to-stream", billing, "--body", "x", "--yes").Says("no stream")

		// Readers cannot tell which protocol a message came by, and a closed stream port is no obstacle.
		s.Queue("log", "stream", nil)
		args := []string{
			"publish", "--to-queue", "log", "--body", "x", "--yes", "--set-header", "n:=-5", "--set-header", `x-ctx:={"a":[true]}`,
			"--set-property", "message_id=m0", "--set-property", "type=placed", "--set-property", "priority=3", "--set-property", "app_id=shop",
		}
		s.run(0, args...).Says("Node client", `the header "n"`).Hides("AMQP 0-9-1")
		s.run(0, "stream", "offsets", "log", "--set", "billing=first", "--client", "go", "--allow", "new-consumer", "--yes")
		s.run(4, args...).Says("Node client", "--allow wrong-format")
		args = append(args, "--allow", "wrong-format")
		s.run(0, append(args, "--stream-address", "127.0.0.1:1")...).Says("over AMQP 0-9-1")
		for _, way := range [][]string{nil, {"--stream-address", "127.0.0.1:1"}} {
			if both := s.read(append([]string{"stream", "read", "log"}, way...)...); len(both) != 2 || both[0].ID != both[1].ID {
				t.Errorf("read with %v: %+v", way, both)
			}
		}
		s.write("large", strings.Repeat("x", 1<<20))
		s.run(0, "publish", "--to-stream", "log", "--body-file", "large", "--yes").Says("too large for a frame")
		s.run(0, "publish", "--to-stream", "orders", "--routing-key", "k", "--body", "x", "--yes", "--management-url", "none").Hides("AMQP 0-9-1")
		s.as("", "", ".*").run(1, args...).Says("write permission")
	})
}

func TestAnArchiveIsReadFromStandardInput(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 3)...)
		archive := s.run(0, "export", dlq, "--out", "-").Stdout
		s.pipe(archive, 0, "groups", "--file", "-").Says("standard input: read 3 of 3")
		s.pipe(archive+"{broken", 1, "import", "-", "--to-queue", audit, "--yes").Says("standard input, line 4")
		s.pipe(archive, 0, "import", "-", "--to-queue", audit, "--yes")
		s.holds(audit, ids(3))
		s.pipe(archive, 0, "replay", "--file", "-", "--all", "--save-plan", "plan.json")
		s.change(0, "apply", "plan.json")
		s.holds(billing, ids(3))
	})
}

func TestUIPublishesAnEditedCopyAndKeepsTheMessage(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 2)...)
		ui := s.editingWith(`sed -i.old s/EURO/EUR/ "$1"; rm "$1.old"`).ui("open", dlq).sees("2 held", "m0")
		ui.press("P").sees("Publish a copy", "1 × billing", `"EUR"`).agrees().sees("Published a copy to billing").quit()
		if d := s.holds(billing, ids(1))[0]; !strings.Contains(string(d.Body), `"EUR"`) || d.RoutingKey != keys[billing] || d.Headers["x-death"] != nil {
			t.Errorf("got %+v", d)
		}
		s.holds(dlq, ids(2))
		s.holds(audit, nil)
	})
}

func TestPublishLinesSaysExactlyWhichWereConfirmed(t *testing.T) {
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		o := newOperator(t, v)
		v.Queue("all", "quorum", nil)
		v.Queue("log", "stream", nil)
		v.Queue("refusing", "classic", amqp.Table{"x-max-length": 2, "x-overflow": "reject-publish"})
		v.Queue("dropping", "classic", amqp.Table{"x-max-length": 2})
		lines := []string{"publish", "--lines", "--body-file", o.write("lines.txt", "\ufeffa\r\nb\r\n\r\nc\r\nc"), "--set-header", "by=test"}

		o.change(0, append(lines, "--to-queue", "all")...)
		var bodies string
		for _, d := range v.Drain("all") {
			bodies += fmt.Sprintf("%s %s,", d.Body, d.Headers["by"])
		}
		if bodies != "a test,b test,c test,c test," {
			t.Errorf("got %q", bodies)
		}
		o.change(0, append(lines, "--to-stream", "log")...)
		if got := o.read("peek", "log"); len(got) != 4 {
			t.Errorf("got %+v", got)
		}
		if result, out := o.change(3, append(lines, "--to-queue", "refusing")...); result.Moved != 2 || result.Stayed != 2 {
			t.Error(out)
		} else {
			out.Says("confirmed 2 of 4 messages; lines 4-5 did not arrive")
		}
		o.run(4, append(lines, "--to-queue", "dropping", "--yes")...).Says("nothing is sent", "line 4", "full-target")
		v.AwaitDepth("dropping", 0)
	})
}
