package integration

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// personal is what privateOrders have that no sample and no report may.
var personal = []string{"ann0@example.com", "ann1@example.com", "Zelda", "4111111111111111", "s3cr3t-s3cr3t-s3cr3t", "+4915112345"}

const masks = `mask_headers = ["authorization"]
mask_body = ["**.email", "customer.name", "**.card", "**.phone", "custmer.age"]
`

// privateOrders fail over their currency, but for the last, which is not JSON.
func privateOrders() []amqp.Publishing {
	all := orders(0, 3)
	for i := range all {
		email := fmt.Sprintf("ann%d@example.com", i%2)
		all[i].CorrelationId = email
		all[i].Body = fmt.Appendf(nil, `{"currency":"EURO","customer":{"name":"Zelda","contacts":[{"email":%q}]},"pay":{"card":4111111111111111}}`, email)
		all[i].Headers = amqp.Table{
			"Authorization": "Bearer s3cr3t-s3cr3t-s3cr3t", "x-context": amqp.Table{"user": amqp.Table{"phone": "+4915112345"}},
			"x-exception-message": "currency EURO is unknown for Zelda <" + email + ">",
			"x-exception-stacktrace": "java.lang.IllegalStateException: call +4915112345 about card 4111111111111111\n" +
				"\tat com.shop.Billing.charge(Billing.java:42)\nCaused by: com.shop.Refused: currency EURO is unknown for " + email + " (s3cr3t-s3cr3t-s3cr3t)\n",
		}
	}
	all[2].Body = all[2].Body[:len(all[2].Body)-1]
	return all
}

func TestAMaskedExportHasNoPersonalDataAndFailsTheSameWay(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, privateOrders()...)
		s.run(0, "export", dlq, "--masked", "--out", "-").Says("Zelda", "personal data are not hidden").Hides("@example.com", "s3cr3t", "41111111")
		here := fmt.Sprintf("url = %q\nmanagement_url = %q\nstream_address = %q\n", s.URL(), s.ManagementURL(), s.StreamAddress())
		s.configure("default_profile = 'prod'\n[profiles.local]\n" + here + "[profiles.prod]\nprotected = true\n" + here + masks)
		s.run(0, "export", dlq, "--out", "-").Says(personal...).Says("not masked", "--masked")
		for _, args := range [][]string{{"peek", dlq, "--full"}, {"peek", dlq, "-o", "json"}, {"groups", dlq, "-o", "json"}} {
			s.run(0, args...).Hides(personal...).Says("currency EURO is unknown")
		}
		sample := s.run(0, "export", dlq, "--masked", "--out", "-").Hides(personal...).
			Says("the body of 1 message was left out", `mask_body "custmer.age" matched nothing`).Hides(`"**.phone" matched nothing`)
		s.write("sample.jsonl", sample.Stdout)
		s.run(0, "export", dlq, "--masked", "--out", "other.jsonl", "-o", "json").Says(`"bodies_left_out": 1`)

		s.run(4, "import", "sample.jsonl", "--to-queue", audit, "--yes", "--confirm", audit).Says("3 masked messages", "--allow masked-sample")
		s.run(4, "replay", "--file", "sample.jsonl", "--all", "--yes", "--profile", "local", "--to-profile", "prod", "--confirm", "sample.jsonl").Says("masked")
		s.change(0, "import", "sample.jsonl", "--to-queue", audit, "--confirm", audit, "--force")
		s.holds(audit, ids(3))

		// The demo's consumer rejects an order that is not JSON, or whose currency has no three letters.
		const consumed, rejected = "acemq-demo.billing", "acemq-demo.orders.dlq"
		local := s.with("ACEMQ_PROFILE=local")
		local.run(0, "demo", "--seed-only")
		before := s.Depth(rejected)
		consumer := local.start("demo", "--serve")
		defer func() { _ = consumer.Process.Kill(); consumer.wait() }()
		s.Bind(rejected, "acemq-demo.dlx", consumed)
		local.change(0, "replay", "--file", "sample.jsonl", "--id", "m1", "--to-queue", consumed, "--set", "currency=EUR")
		local.change(0, "import", "sample.jsonl", "--allow", "duplicate", "--to-queue", consumed)
		s.AwaitDepth(rejected, before+3)
		if got := idsOf(s.Drain(rejected)[before:]); !slices.Equal(got, ids(3)) {
			t.Errorf("the consumer rejected %v: it should take the mended one, and none of the sample", got)
		}
	})
}

func TestASampleOfAnErrorReportIsTheMessageInside(t *testing.T) {
	t.Parallel()
	report, _ := json.Marshal(map[string]any{
		"Queue": billing, "Exception": "System.Exception: no mailbox ann0@example.com\n   at Shop.Mail.Send()", "DateTime": "2026-12-25T03:00:00Z",
		"Message": `{"email":"ann0@example.com","n":1}`, "BasicProperties": map[string]string{"ContentType": "application/json"},
	})
	record, _ := json.Marshal(map[string]any{
		"acemq_archive": 1, "properties": map[string]string{"type": "EasyNetQ.SystemMessages.Error"}, "body": string(report),
	})
	o := newOperator(t, nil)
	o.configure("default_profile = 'prod'\n[profiles.prod]\n" + masks)
	o.write("reports.jsonl", string(record))
	o.run(0, "peek", "--file", "reports.jsonl", "--full").Hides(personal...).Says("no mailbox ***")
	o.write("sample.jsonl", o.run(0, "export", "--file", "reports.jsonl", "--masked", "--out", "-").Hides(personal...).Says("report was taken off").Stdout)
	if m := o.read("peek", "--file", "sample.jsonl")[0]; m.Text != `{"email":"***","n":1}` || m.Origin.Queue != billing || !strings.Contains(m.Failure.Error, "no mailbox ***") {
		t.Errorf("got %+v", m)
	}
}
