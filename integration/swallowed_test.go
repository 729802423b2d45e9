package integration

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// symfonyEnvelope is what Symfony Messenger's PhpSerializer writes. Each stamp is a class, a property and its serialised value.
func symfonyEnvelope(stamps ...[3]string) amqp.Publishing {
	const space = `Symfony\Component\Messenger\`
	text := func(s string) string { return fmt.Sprintf(`s:%d:"%s";`, len(s), s) }
	object := func(class string, pairs ...string) string {
		out := fmt.Sprintf(`O:%d:"%s":%d:{`, len(class), class, len(pairs)/2)
		for i := 0; i < len(pairs); i += 2 {
			out += text("\x00"+class+"\x00"+pairs[i]) + pairs[i+1]
		}
		return out + "}"
	}
	list := fmt.Sprintf("a:%d:{", len(stamps))
	for _, stamp := range stamps {
		class := space + `Stamp\` + stamp[0]
		list += text(class) + "a:1:{i:0;" + object(class, stamp[1], stamp[2]) + "}"
	}
	serialised := object(space+"Envelope", "stamps", list+"}", "message", object(`App\SendInvoice`, "note", text("it's due")))
	slashed := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `'`, `\'`, "\x00", `\0`).Replace(serialised)
	return amqp.Publishing{ContentType: "text/plain", DeliveryMode: amqp.Persistent, Body: []byte(slashed)}
}

var (
	busStamp     = [3]string{"BusNameStamp", "busName", `s:3:"bus";`}
	errorStamp   = [3]string{"ErrorDetailsStamp", "exceptionMessage", `s:9:"SMTP down";`}
	retryStamp   = [3]string{"RedeliveryStamp", "retryCount", "i:3;"}
	failureStamp = [3]string{"SentToFailureTransportStamp", "originalReceiverName", `s:5:"async";`}
)

func TestASymfonyReplayIsAsItWasFirstSent(t *testing.T) {
	s := oneShop(t, "classic")
	failed := symfonyEnvelope(errorStamp, busStamp, retryStamp, failureStamp)
	s.Publish("", dlq, failed)
	s.change(0, "replay", dlq, "--all", "--to-queue", billing)
	if got, want := s.holds(billing, []string{""})[0].Body, symfonyEnvelope(busStamp).Body; string(got) != string(want) {
		t.Errorf("the body is\n%s, want\n%s", got, want)
	}

	failed.Headers = amqp.Table{"Body-Sign": "3a1f"}
	s.Publish("", dlq, failed)
	s.run(4, "replay", dlq, "--all", "--to-queue", billing, "--yes").Says("signed", "--allow swallowed")
	s.AwaitDepth(dlq, 1)
}

func TestWhatSymfonyRejectsAndRetriesIsNotReplayedToo(t *testing.T) {
	s := oneShop(t, "classic")
	json := amqp.Publishing{Headers: amqp.Table{`X-Message-Stamp-Symfony\Component\Messenger\Stamp\BusNameStamp`: `[{"busName":"bus"}]`}, Body: []byte("{}")}
	s.fail(billing, symfonyEnvelope(busStamp), symfonyEnvelope(busStamp, errorStamp, retryStamp), json)
	s.write(rulesFile, briskly+retrying(`"0s"`))
	s.passOnce(3, "transient stay 3").Says("allow = ['already-retried']")
	s.run(4, "replay", dlq, "--all", "--yes").Says("--allow already-retried")
	s.write(rulesFile, briskly+retrying(`"0s"`, "where = 'attempts > 3'", "allow = ['already-retried']"))
	s.passOnce(0, "transient replay 1; leave 2")
}

func TestAWolverineReplayWaitsForItsInboxToForget(t *testing.T) {
	s := oneShop(t, "classic")
	failed := orders(0, 2)
	for i, ago := range []time.Duration{time.Hour, time.Minute} {
		failed[i].Headers = amqp.Table{
			"exception-type": "System.TimeoutException", "original-destination": "rabbitmq://queue/" + billing,
			"failed-at": strconv.FormatInt(time.Now().Add(-ago).UnixMilli(), 10),
		}
	}
	s.Publish("", dlq, failed...)
	s.write(rulesFile, briskly+retrying(`"0s"`))
	s.passOnce(0, "transient wait 1; transient replay 1", "--dry-run")
	s.run(3, "replay", dlq, "--all", "--yes").Says("durable inbox", "--allow swallowed")
	s.holds(billing, ids(1))
	s.change(0, "replay", dlq, "--all", "--allow", "swallowed")
}
