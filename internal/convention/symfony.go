package convention

import (
	"bytes"
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/message"
)

const (
	symfonyStamp      = `X-Message-Stamp-Symfony\Component\Messenger\Stamp\`
	symfonyFailed     = symfonyStamp + "SentToFailureTransportStamp"
	symfonyError      = symfonyStamp + "ErrorDetailsStamp"
	symfonyRedelivery = symfonyStamp + "RedeliveryStamp"

	// The default serializer writes the envelope with PHP's serialize and addslashes, and then
	// in base64 if it is not UTF-8.
	phpEnvelope       = `O:36:\"Symfony\\Component\\Messenger\\Envelope\"`
	phpEnvelopeBase64 = "TzozNjpcIlN5bWZvbnlcXENvbXBvbmVudFxcTWVzc2VuZ2VyXFxFbnZlbG9wZVwi"
)

var symfony = framework{
	name: "symfony",
	recognise: func(m *message.Message) bool {
		return m.Headers.Has(symfonyFailed) || m.Headers.Has(symfonyError) || phpBody(m) != ""
	},
	explain:          explainSymfony,
	retriesKeepError: true,
	strip:            []string{symfonyFailed, symfonyError, symfonyRedelivery, symfonyStamp + "DelayStamp"},
	prepare: func(p *Prepared, _ Replay) error {
		if strings.Contains(phpBody(p.Message), "SentToFailureTransportStamp") {
			p.warn("the PHP body keeps its failure stamp, so Symfony will drop the message if it fails again: messenger:failed:retry is safer")
		}
		return nil
	},
}

func explainSymfony(m *message.Message, f *Failure) {
	var transport string
	// The last RedeliveryStamp, added on the way to the failure transport, counts 0.
	var retries int64
	if php := phpBody(m); php != "" {
		php = stripSlashes.Replace(php)
		f.ErrorType, f.Error = phpString(php, "exceptionClass"), phpString(php, "exceptionMessage")
		f.Stack = printPHP(flattenedPHP(php))
		transport = phpString(php, "originalReceiverName")
		for _, rest := range strings.Split(php, `retryCount";i:`)[1:] {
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
