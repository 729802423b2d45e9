package alert

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

func TestUntrustedTextMentionsNobodyAndFormsNoLink(t *testing.T) {
	for from, want := range map[string]string{
		"<!channel> <@U1> @everyone":               "‹!channel› ‹＠U1› ＠everyone",
		"<https://a.example/x|here>":               "‹https[:]//a[.]example/x|here›",
		"[here](x) Shop.Example 10.0.0.1 www.x":    "[here] (x) Shop[.]Example 10[.]0[.]0[.]1 www[.]x",
		"java.net.SocketTimeoutException in 1.5 s": "java.net.SocketTimeoutException in 1.5 s",
		"two\nlines": `two\nlines`,
	} {
		if got := Untrusted(from); got != want {
			t.Errorf("%q becomes %q, want %q", from, got, want)
		}
	}
}

// outageOf has so many queues, each with this text.
func outageOf(queues int, text string) message {
	items := make([]item, queues)
	for n := range items {
		a := Alert{Text: text, Event: "new-cause", Place: Place{Vhost: "shop", Queue: fmt.Sprint(strings.Repeat("_", 250), n)}}
		items[n] = item{episode: newEpisode("hook", Finding{Alert: a, Trouble: "trouble"}, time.Now())}
	}
	return announcement(items)
}

func TestEachFormatKeepsTextAsTextAndWithinItsSize(t *testing.T) {
	// The record could hold this, though no watcher would write it.
	const forged = "# @everyone <!here> <at>Ann</at> [a](https://a.example) **b** ||c|| \\"
	for _, m := range []message{outageOf(1, forged), outageOf(500, forged+strings.Repeat("😀*<", 3000))} {
		for format, mostBytes := range map[Format]int{Slack: 100_000, Teams: 28_000, Discord: 16_000, Alertmanager: 10 << 20} {
			body, err := request{message: m, to: Receiver{Format: format}}.body()
			if found := regexp.MustCompile(`@every|\\u003c|\]\(|https://`).Find(body); err != nil || found != nil || len(body) > mostBytes {
				t.Errorf("%s: %d bytes, with %q: %v", format, len(body), found, err)
			}
		}
		content := forDiscord(m).Content
		unescaped := regexp.MustCompile(`\\.`).ReplaceAllString(content, "")
		if n := len(utf16.Encode([]rune(content))); n > 2000 || strings.ContainsAny(unescaped, `#*_|[\`) {
			t.Errorf("Discord gets %d characters: %s", n, content)
		}
	}
	for format, want := range map[Format]string{
		Discord: `{"content":"a\\_b","allowed_mentions":{"parse":[]},"flags":4}`,
		Teams: `{"type":"message","attachments":[{"contentType":"application/vnd.microsoft.card.adaptive","content":{"type":"AdaptiveCard",` +
			`"$schema":"http://adaptivecards.io/schemas/adaptive-card.json","version":"1.2",` +
			`"body":[{"type":"RichTextBlock","inlines":[{"type":"TextRun","text":"a_b"}]}]}}]}`,
	} {
		if body, _ := (request{message: outageOf(1, "a_b"), to: Receiver{Format: format}}).body(); string(body) != want {
			t.Errorf("%s gets %s", format, body)
		}
	}
}

func TestEachPaceIsWithinWhatItsReceiverAllows(t *testing.T) {
	for format, limits := range map[Format]map[time.Duration]int{
		Slack:   {time.Second: 1},
		Discord: {2 * time.Second: 5, time.Minute: 30},
		Teams:   {time.Second: 4, 30 * time.Second: 60, time.Hour: 100, 2 * time.Hour: 150, 24 * time.Hour: 1800},
	} {
		for window, most := range limits {
			start, sent := time.Now(), 0
			for p := (pace{Next: start}); p.Next.Sub(start) < window; p = p.after(rates[format], 0, p.Next) {
				sent++
			}
			if sent > most {
				t.Errorf("%s gets %d requests in %s, and allows %d", format, sent, window, most)
			}
		}
	}
}

func TestAReceiverSaysInManyWaysHowLongToWait(t *testing.T) {
	for _, c := range []struct {
		header http.Header
		body   string
		want   time.Duration
	}{
		{header: http.Header{"Retry-After": {"30"}}, want: 30 * time.Second},
		{header: http.Header{"Retry-After": {time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)}}, want: time.Hour},
		{header: http.Header{"Retry-After": {"1e30"}}, want: longestWait},
		{header: http.Header{"Retry-After": {"-5"}}},
		{header: http.Header{"Retry-After": {"NaN"}}, body: "ok"},
		{body: `{"retry_after": 64.5}`, want: 64500 * time.Millisecond},
		{header: http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset-After": {"7.5"}}, want: 7500 * time.Millisecond},
		{header: http.Header{"X-Ratelimit-Remaining": {"1"}, "X-Ratelimit-Reset-After": {"7.5"}}},
	} {
		if got := waitAskedFor(c.header, []byte(c.body)); (got - c.want).Abs() > 2*time.Second {
			t.Errorf("%v %s: %s, want %s", c.header, c.body, got, c.want)
		}
	}
}

func TestTheStateIsBounded(t *testing.T) {
	var s State
	s.makeMaps()
	now := time.Now()
	for n := range mostRemembered + 10 {
		seen := now.Add(-time.Duration(n) * time.Second)
		s.Novelties[fmt.Sprint(n)], s.Episodes[fmt.Sprint(n)] = seen, episode{Seen: seen}
	}
	if dropped := s.prune(now); dropped != 10 || len(s.Episodes) != mostRemembered || len(s.Novelties) != mostRemembered || s.Novelties["0"].IsZero() {
		t.Errorf("%d were dropped, and %d episodes and %d novelties are kept", dropped, len(s.Episodes), len(s.Novelties))
	}
	s.prune(now.Add(forgetAfter + time.Second))
	if left, _ := json.Marshal(s); string(left) != "{}" {
		t.Errorf("after a month, %.100s is left", left)
	}
}
