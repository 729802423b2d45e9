package cause

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/message"
)

// The files in testdata/errors are model-labelled: each entry is one cause, written in the format
// of the library that raises it. An entry starts with a line such as
//
//	== spring | value too long; varying(255)
//
// which names the framework that carries the error, and the words that the cause must show. In the
// text below it, each ${name} is a value that differs from message to message. ${cr} is a
// carriage return in some messages, and the text ends anywhere after ${cut}. ${tenant} is in the body too.
// A first line of "-- " and a template gives the body.
//
// The files named real-* are recorded instead: real clients raised those errors against servers on
// loopback. Their entries have several samples, each after a line with "-- " and the message's body.
type entry struct {
	name, carrier, template string
	shows                   []string
	// recording is the name of the file, if the entry has samples and no template.
	recording string
	samples   []recorded
}

type recorded struct{ body, printed string }

func readEntries(t testing.TB) (entries []entry) {
	paths, _ := filepath.Glob(filepath.Join("testdata", "errors", "*.txt"))
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range strings.Split("\n"+string(content), "\n== ")[1:] {
			head, template, _ := strings.Cut(block, "\n")
			carrier, shows, _ := strings.Cut(head, " | ")
			e := entry{name: filepath.Base(path) + ": " + shows, carrier: carrier, shows: strings.Split(shows, "; ")}
			e.template = strings.TrimRight(template, "\n")
			if strings.HasPrefix(e.name, "real-") {
				for _, sample := range strings.Split("\n"+e.template, "\n-- ")[1:] {
					body, printed, _ := strings.Cut(sample, "\n")
					e.samples = append(e.samples, recorded{body, printed})
				}
				e.recording, e.template = filepath.Base(path), ""
			}
			entries = append(entries, e)
		}
	}
	return entries
}

var slot = regexp.MustCompile(`\$\{(\w+)\}`)

func fill(template string, r *rand.Rand) string {
	pick := func(words string) string { all := strings.Split(words, ","); return all[r.IntN(len(all))] }
	token := func(alphabet string, n int) string {
		b := make([]byte, n)
		for i := range b {
			b[i] = alphabet[r.IntN(len(alphabet))]
		}
		return string(b)
	}
	hex := func(n int) string { return token("0123456789abcdef", n) }
	word := func() string { return pick("alice,bob,carol,dmitri,eve,farah,gustav,hiro,ines,juno,kofi,lena") }
	at := time.Unix(start+r.Int64N(400*86400), r.Int64N(1e9)).UTC()
	if whole, rest, found := strings.Cut(template, "${cut}"); found {
		rest = fill(rest, r)
		return fill(whole, r) + rest[:r.IntN(len(rest)+1)]
	}
	if strings.Contains(template, "${cr}") {
		template = strings.ReplaceAll(template, "${cr}", pick(",\r"))
	}
	return slot.ReplaceAllStringFunc(template, func(found string) string {
		switch name := found[2 : len(found)-1]; name {
		case "word", "tenant":
			return word()
		case "name":
			return pick("Alice Smith,Bob O'Neil,Zoë Müller,Chen Wei,Mary Ann Lee")
		case "source":
			return pick("api,web,billing,sales")
		case "ipv6":
			return pick("fd00::a,fd00::1b,fd00:1::beef,::1,2001:db8::7")
		case "letter":
			return token("abcdefghxyz", 1)
		case "currency":
			return pick("XXA,EURO,usd,BTC,ZZZ")
		case "digit":
			return fmt.Sprint(r.IntN(9) + 1)
		case "n":
			return fmt.Sprint(r.IntN(1 << (2 + r.IntN(20))))
		case "port":
			return fmt.Sprint(32768 + r.IntN(28000))
		case "amount":
			return fmt.Sprintf("%.2f", r.Float64()*900)
		case "order":
			return "ORD-" + token("ABCDEFGHJKLMNPQRSTUVWXYZ0123456789", 7)
		case "token":
			return token("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789", 24)
		case "hex":
			return hex(16)
		case "uuid":
			return strings.Join([]string{hex(8), hex(4), hex(4), hex(4), hex(12)}, "-")
		case "email":
			return word() + pick("@example.com,.x+1@mail.example.org,7@shop.example")
		case "ip":
			return fmt.Sprintf("10.%d.%d.%d", r.IntN(256), r.IntN(256), r.IntN(256))
		case "time":
			return at.Format(time.RFC3339Nano)
		case "date":
			return at.Format(time.RFC1123)
		default:
			panic("there is no value called " + name)
		}
	})
}

var firstFrame = regexp.MustCompile(`\n(   at |#0 |\S+\.rb:\d)`)

// carry puts a printed exception on a message as a framework does.
func carry(carrier, printed, body string, serial int) *message.Message {
	header, frames := printed, ""
	if at := firstFrame.FindStringIndex(printed); at != nil {
		header, frames = printed[:at[0]], printed[at[0]+1:]
	}
	class, text, _ := strings.Cut(header, ": ")
	firstLine, _, _ := strings.Cut(text, "\n")
	asJSON := func(v any) string { b, _ := json.Marshal(v); return string(b) }
	m := &message.Message{Properties: message.Properties{MessageID: fmt.Sprint(serial)}, Body: []byte(body), Headers: message.Table{}}
	set := func(pairs ...string) {
		for pair := range slices.Chunk(pairs, 2) {
			m.Headers[pair[0]] = message.String(pair[1])
		}
	}
	switch carrier {
	case "header":
		set("x-error", printed)
	case "acemq":
		preambles := []string{"exhausted 5 attempts", "gave up after 1 attempt(s)", "exceeded the maximum message age of 1h0m0s"}
		set("x-acemq-error", preambles[serial%len(preambles)]+": "+printed)
	case "spring":
		const wrapper = "org.springframework.amqp.rabbit.support.ListenerExecutionFailedException: Listener method threw exception\n" +
			"\tat org.springframework.amqp.rabbit.listener.adapter.MessagingMessageListenerAdapter.invokeHandler(MessagingMessageListenerAdapter.java:286)\n"
		set("x-original-exchange", "shop", "x-exception-message", firstLine, "x-exception-stacktrace", wrapper+"Caused by: "+printed)
	case "nservicebus":
		const info = "NServiceBus.ExceptionInfo."
		set("NServiceBus.FailedQ", "", info+"ExceptionType", class, info+"Message", firstLine, info+"StackTrace", strings.ReplaceAll(printed, "\n", "\r\n"))
	case "masstransit":
		set("MT-Reason", "fault", "MT-Fault-ExceptionType", class, "MT-Fault-Message", text, "MT-Fault-StackTrace", strings.TrimSpace(frames))
	case "rebus":
		attempt := fmt.Sprintf("12/25/2026 09:14:%02d +00:00: %s\n", serial%60, printed)
		set("rbs2-error-details", "2 unhandled exceptions: "+attempt+attempt)
	case "dramatiq":
		m.Body = []byte(`{"queue_name":"default","actor_name":"work","kwargs":` + body + `,"options":{"traceback":` + asJSON(printed+"\n") + "}}")
	case "rascal":
		m.Headers["rascal"] = message.Table{"error": message.Table{"message": message.String(printed)}}
	case "watermill":
		set("reason_poisoned", printed)
	case "sneakers":
		set("retry_info", asJSON(map[string]any{"num_attempts": 6, "error_class": class, "error_message": text, "backtrace": strings.Split(frames, "\n")}))
	case "symfony":
		details := map[string]any{"exceptionClass": class, "exceptionMessage": text, "flattenException": map[string]string{"trace_as_string": frames}}
		set(`X-Message-Stamp-Symfony\Component\Messenger\Stamp\ErrorDetailsStamp`, asJSON([]any{details}))
	default:
		panic("there is no carrier called " + carrier)
	}
	return m
}

const messagesPerEntry = 40

func (e entry) messages() []*message.Message {
	r := rand.New(rand.NewPCG(7, uint64(len(e.template))))
	samples := e.samples
	for e.recording == "" && len(samples) < messagesPerEntry {
		template, body := e.template, "{}"
		if rest, hasBody := strings.CutPrefix(template, "-- "); hasBody {
			body, template, _ = strings.Cut(rest, "\n")
			tenant := fill("${tenant}", r)
			body, template = fill(strings.ReplaceAll(body, "${tenant}", tenant), r), strings.ReplaceAll(template, "${tenant}", tenant)
		}
		if strings.Contains(template, "${tenant}") {
			tenant := fill("${tenant}", r)
			template, body = strings.ReplaceAll(template, "${tenant}", tenant), `{"tenant":"`+tenant+`"}`
		}
		samples = append(samples, recorded{body, fill(template, r)})
	}
	messages := make([]*message.Message, len(samples))
	for i, sample := range samples {
		messages[i] = carry(e.carrier, sample.printed, sample.body, i)
	}
	return messages
}

// knownWrong are split, or lack their words. docs/causes.md counts them.
var knownWrong = map[string]bool{
	"services.txt: exceeds the cover":              true, // "by Alice Smith" has the form of "by Royal Mail".
	"real-first.txt: parsing time; 2006-01-02":     true, // Go has other words for a month that is out of range.
	"real-second.txt: Failed to parse time string": true, // So has PHP for a slash.
	"real-second.txt: Invalid time zone":           true, // Node repeats the body's value in another encoding.
	"real-second.txt: No time zone found":          true, // The root is an exception that the library handled.
}

// An entry is right if all its messages have one cause, which no other entry has, and which shows its words.
func TestErrorsOfSevenLanguages(t *testing.T) {
	entries := readEntries(t)
	if len(entries) < 100 {
		t.Fatalf("only %d entries were read", len(entries))
	}
	owners := map[string]string{}
	for _, e := range entries {
		causes := map[string]bool{}
		for _, m := range e.messages() {
			causes[Of(reader.Read(m))] = true
		}
		found := slices.Sorted(maps.Keys(causes))
		for _, cause := range found {
			// A recording may have the very error that a template imitates.
			if other, taken := owners[e.recording+cause]; taken {
				t.Errorf("merged: %s\n  and %s\n  as %s", e.name, other, cause)
			}
			owners[e.recording+cause] = e.name
		}
		switch lacks := func(words string) bool { return !strings.Contains(found[0], words) }; {
		case knownWrong[e.name]:
			if len(found) == 1 && !slices.ContainsFunc(e.shows, lacks) {
				t.Errorf("no longer wrong: %s", e.name)
			}
		case len(found) > 1:
			t.Errorf("split in %d: %s\n  %s\n  %s", len(found), e.name, found[0], found[len(found)-1])
		case slices.ContainsFunc(e.shows, lacks):
			t.Errorf("words are lost: %s\n  %s", e.name, found[0])
		}
	}
}

func TestIDsDependOnNeitherOrderNorCompany(t *testing.T) {
	var messages []*message.Message
	for _, e := range readEntries(t) {
		messages = append(messages, e.messages()...)
	}
	ids := func(messages []*message.Message) map[*message.Message]string {
		counts, ids := NewTally(nil), map[*message.Message]string{}
		for _, m := range messages {
			ids[m] = counts.Add(reader.Read(m))
		}
		return ids
	}
	want := ids(messages)
	rand.New(rand.NewPCG(3, 3)).Shuffle(len(messages), func(i, j int) { messages[i], messages[j] = messages[j], messages[i] })
	for name, some := range map[string][]*message.Message{"shuffled": messages, "a tenth": messages[:len(messages)/10]} {
		for m, id := range ids(some) {
			if id != want[m] {
				t.Fatalf("%s: a message moved from group %s to %s", name, want[m], id)
			}
		}
	}
}

func FuzzCause(f *testing.F) {
	for _, e := range readEntries(f) {
		f.Add(fill(e.template, rand.New(rand.NewPCG(1, 1))))
	}
	f.Fuzz(checkCause)
}
