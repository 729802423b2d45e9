package integration

import (
	"regexp"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestAReportHasTheIncidentAndNoPersonalData(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, privateOrders()...)
		// These have no error, so they get clues, which are drawn from their fields.
		silent := privateOrders()
		for i := range silent {
			silent[i].Headers = amqp.Table{"x-context": amqp.Table{"phone": "+4915112345"}}
		}
		silent[0].Body, silent[0].ContentType = []byte("please call Zelda"), "text/plain"
		s.fail(shipping, silent...)
		s.Queue("mail.dlq", "classic", nil)
		s.Publish("", "mail.dlq", privateOrders()[:2]...)
		s.run(0, "report", dlq).Says("Zelda", "personal data are not hidden", "None has been made")

		s.configure("default_profile = 'prod'\n[profiles.prod]\n" + masks)
		parked, _ := s.change(0, "park", "mail.dlq", "--where", `correlation_id endsWith "@example.com" && body.customer.name == "Zelda"`)
		for _, args := range [][]string{{dlq}, {dlq, "-o", "json"}, {dlq, "--samples", "10", "--where", "Zelda"}} {
			s.run(0, append([]string{"report"}, args...)...).Hides(personal...).Hides(parked.Run).
				Says("## Causes", "## Timeline", "### Clues", "### Sample", "currency EURO is unknown", "Billing.java:42", `"custmer.age" matched nothing`)
		}
		s.run(0, "report", "*.dlq", "*.parked", "--samples", "10").Hides(personal...).Says("8 messages", "`mail.parked`", parked.Run, "The body is left out")

		ui := s.ui("open", dlq).sees("6 held").press("M").sees("# Failed messages in").press("C")
		report := ui.copied()
		ui.quit()
		output{TB: t, Stdout: report}.Hides(personal...).Says("6 messages", "## Runs so far")
		s.AwaitDepth(dlq, 6)
	})
}

func TestASchemasClueQuotesNoMaskedValue(t *testing.T) {
	t.Parallel()
	o := newOperator(t, nil)
	o.configure("default_profile = 'prod'\n[profiles.prod]\n" + masks)
	o.write("schema.json", `{"required":["id"],"properties":{"roles":{"additionalProperties":false}}}`)
	o.write("in.jsonl", `{"acemq_archive":1,"body":"{\"email\":\"ann0@example.com\",\"roles\":{\"ann0@example.com\":1}}"}`)
	o.run(0, "report", "--file", "in.jsonl", "--schema", "schema.json", "-o", "json").Says("body.id").Hides(personal...)
}

func TestAReportOfAFileDoesNotSayThatNoRunWasMade(t *testing.T) {
	t.Parallel()
	o := newOperator(t, nil)
	o.write("in.jsonl", `{"acemq_archive":1,"body":"{}"}`)
	o.run(0, "report", "--file", "in.jsonl").Says("runs on their queues are not listed").Hides("None has been made")
}

func TestNothingFromAMessageIsMarkupInAReport(t *testing.T) {
	t.Parallel()
	const hostile = "a | b\\n```\\n# Injected <img src=x> [link](http://example.invalid) \\u001b[31m"
	o := newOperator(t, nil)
	o.write("in.jsonl", `{"acemq_archive":1,"properties":{"message_id":"`+hostile+`"},"headers":{"x-error":"`+hostile+`"},"body":"`+hostile+`"}`)
	inSpan, fence := regexp.MustCompile("`` .*Injected.* ``"), ""
	for line := range strings.SplitSeq(o.run(0, "report", "--file", "in.jsonl").Hides("\x1b").Says("Injected").Stdout, "\n") {
		switch {
		case fence == "" && strings.HasPrefix(line, "```"):
			fence = strings.TrimRight(line, "json")
		case fence != "" && strings.HasPrefix(line, fence):
			fence = ""
		case fence == "" && strings.Contains(line, "Injected") && !inSpan.MatchString(line):
			t.Errorf("outside any code: %s", line)
		}
	}
	if fence != "" {
		t.Error("a block is left open")
	}
}
