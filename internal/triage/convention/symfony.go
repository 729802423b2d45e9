package convention

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/format/payload/php"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/message"
)

const (
	symfonyStampSpace    = `Symfony\Component\Messenger\Stamp\`
	symfonySentToFailure = "SentToFailureTransportStamp"
	// symfonySignature has a hash of the body, under a key that only the application has.
	symfonySignature = "Body-Sign"

	// The JSON serializer writes a header for each class of stamp.
	symfonyStamp      = "X-Message-Stamp-" + symfonyStampSpace
	symfonyBus        = symfonyStamp + "BusNameStamp"
	symfonyFailed     = symfonyStamp + symfonySentToFailure
	symfonyError      = symfonyStamp + "ErrorDetailsStamp"
	symfonyRedelivery = symfonyStamp + "RedeliveryStamp"

	// The default serializer writes the envelope with PHP's serialize and addslashes, and then
	// in base64 if it is not UTF-8.
	phpEnvelope       = `O:36:\"Symfony\\Component\\Messenger\\Envelope\"`
	phpEnvelopeBase64 = "TzozNjpcIlN5bWZvbnlcXENvbXBvbmVudFxcTWVzc2VuZ2VyXFxFbnZlbG9wZVwi"
)

var symfonyFailureStamps = []string{symfonySentToFailure, "ErrorDetailsStamp", "RedeliveryStamp", "DelayStamp"}

var symfony = framework{
	name: "symfony",
	recognise: func(m *message.Message) bool {
		h := m.Headers
		return h.Has(symfonyFailed) || h.Has(symfonyError) || h.Has(symfonyRedelivery) || h.Has(symfonyBus) || phpBody(m) != ""
	},
	explain: explainSymfony,
	strip:   []string{symfonyFailed, symfonyError, symfonyRedelivery, symfonyStamp + "DelayStamp"},
	prepare: prepareSymfony,
	judge:   judgeSymfony,

	retriesKeepError:   true,
	retriesRewriteBody: true,
}

// prepareSymfony takes the stamps of its failures out of a serialised envelope. With SentToFailureTransportStamp, a
// message that fails again is sent nowhere, and with RedeliveryStamp it may have no retry left.
func prepareSymfony(p *Prepared, _ Replay) error {
	envelope := phpBody(p.Message)
	if !slices.ContainsFunc(symfonyFailureStamps, func(stamp string) bool { return strings.Contains(envelope, stamp) }) {
		return nil
	}
	body, err := withoutFailureStamps(p.Message.Body)
	why := "the PHP body cannot be rewritten"
	if p.Message.Headers.Has(symfonySignature) {
		why = "the PHP body is signed, and cannot be rewritten"
	} else if err == nil {
		p.Message.Body = body
		p.rewrote("remove the failure, error, redelivery and delay stamps from the PHP body")
		return nil
	}
	if strings.Contains(envelope, symfonySentToFailure) {
		p.risks(hazard.Swallowed, "%s, so it keeps its failure stamp, and Symfony drops the message if it fails again: use messenger:failed:retry", why)
	}
	return nil
}

func withoutFailureStamps(body []byte) ([]byte, error) {
	envelope, err := php.Open(string(body), len(body))
	if err != nil {
		return nil, err
	}
	envelope.Root.Get("stamps").Remove(func(byClass php.Member) bool {
		name, isOwn := strings.CutPrefix(byClass.Key, symfonyStampSpace)
		return isOwn && slices.Contains(symfonyFailureStamps, name)
	})
	rewritten, err := envelope.Encode()
	return []byte(rewritten), err
}

// judgeSymfony is for a queue with a dead-letter exchange. A worker ends every failed attempt by rejecting the
// message, even when it has just published a copy for a retry or to the failure transport. So four attempts leave four
// dead letters, and a retry that succeeded leaves one too. Nothing on a dead letter says which kind it is.
func judgeSymfony(p *Prepared, f *Failure) {
	if f.Reason == message.Rejected {
		p.risks(hazard.AlreadyRetried, "Symfony rejects a message at every failed attempt, even one that it retries, so these may be copies of each other, "+
			"or of messages that have since succeeded: replay from its failure transport, or if there is none select those of the last attempt")
	}
}

func explainSymfony(m *message.Message, f *Failure) {
	var transport string
	// The last RedeliveryStamp, added on the way to the failure transport, counts 0.
	var retries int64
	if envelope := phpBody(m); envelope != "" {
		envelope = stripSlashes.Replace(envelope)
		f.ErrorType, f.Error = phpString(envelope, "exceptionClass"), phpString(envelope, "exceptionMessage")
		f.Stack = printPHP(flattenedPHP(envelope))
		transport = phpString(envelope, "originalReceiverName")
		for _, rest := range strings.Split(envelope, `retryCount";i:`)[1:] {
			digits, _, _ := strings.Cut(rest, ";")
			n, _ := strconv.ParseInt(digits, 10, 32)
			retries = max(retries, n)
		}
	} else {
		details := gjson.Get(m.Headers.Text(symfonyError), "@reverse.0")
		f.ErrorType, f.Error = details.Get("exceptionClass").Str, details.Get("exceptionMessage").Str
		f.Stack = printPHP(flattenedJSON(details.Get("flattenException")))
		transport = gjson.Get(m.Headers.Text(symfonyFailed), "0.originalReceiverName").Str
		for _, stamp := range gjson.Parse(m.Headers.Text(symfonyRedelivery)).Array() {
			retries = max(retries, stamp.Get("retryCount").Int())
			f.setTime(stamp.Get("redeliveredAt").Str)
		}
	}
	f.Attempts = int(retries) + 1
	if transport != "" {
		// Any death is left over from a retry.
		f.Reason = "failed"
		f.Origin = Origin{Evidence: "Symfony records the transport, " + transport + ", but not its queue"}
	}
}

// phpBody returns a serialised envelope, still escaped, or "" for any other body.
func phpBody(m *message.Message) string {
	if bytes.HasPrefix(m.Body, []byte(phpEnvelope)) {
		return string(m.Body)
	}
	if bytes.HasPrefix(m.Body, []byte(phpEnvelopeBase64)) {
		decoded, _ := base64.StdEncoding.AppendDecode(nil, m.Body) // What precedes any damage is still worth reading.
		return string(decoded)
	}
	return ""
}

var stripSlashes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\0`, "\x00")

// isSymfonyDelay recognises delay_<exchange>_<key>_<ms>, which may end in _delay or _retry.
func isSymfonyDelay(queue string) bool {
	name := strings.TrimSuffix(strings.TrimSuffix(queue, "_delay"), "_retry")
	return strings.HasPrefix(name, "delay_") && isDelay(name[strings.LastIndexByte(name, '_')+1:], "")
}
