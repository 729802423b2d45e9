// Package alert tells webhooks of outages: once when one begins and once when it is over, also across restarts, and
// without ever making the caller wait for a receiver.
//
// The watcher raises and clears conditions in a vhost's Ledger, which keeps an episode for each. What a receiver is yet
// to hear follows from the episodes (news.go), and the Outbox sends that in the receiver's format, at its pace.
package alert

import (
	"regexp"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/secret"
)

// Alert is what is told of one queue. Its JSON is the body of a request in Slack's format, and its fields are kept in
// every later release.
type Alert struct {
	// Text is all that a chat shows.
	Text string `json:"text"`
	// ID is the same in each try at one alert, so that a receiver can tell a repeat.
	ID      string    `json:"id"`
	Event   string    `json:"event"`
	At      time.Time `json:"at"`
	Cluster string    `json:"cluster,omitempty"`
	Place
	Cause string `json:"cause,omitempty"`
	// Group selects the cause with --cause.
	Group  string `json:"group,omitempty"`
	Rule   string `json:"rule,omitempty"`
	Target string `json:"target,omitempty"`
}

// Place is a queue, or a consumer in a stream, with the number of messages that an alert is about.
type Place struct {
	Vhost    string `json:"vhost"`
	Queue    string `json:"queue"`
	Consumer string `json:"consumer,omitempty"`
	Count    int    `json:"count"`
}

// Finding is an alert as the watcher raises it. Its text has been through Name or Untrusted.
type Finding struct {
	Alert Alert `json:"alert"`
	// Trouble says what is wrong without saying where, as in "more than 100 messages". Findings with the same trouble
	// are one outage. One with none tells of a moment, and is never resolved.
	Trouble string `json:"trouble,omitempty"`
	// Novelty, if set, names something that is news only the first time, in whichever queue that is.
	Novelty string `json:"novelty,omitempty"`
}

// markup has a look-alike for each thing with which a chat begins a mention, a link or a span of code.
var markup = strings.NewReplacer("<", "‹", ">", "›", "@", "＠", "`", "'", "://", "[:]//", "](", "] (", "mailto:", "mailto[:]", "www.", "www[.]")

// Name makes a name from the broker or the rules file fit for an alert. Its dots stay, so that it can be copied.
func Name(name string) string { return markup.Replace(text.Line(name)) }

var dotted = regexp.MustCompile(`[\pL\pN_-]+(?:\.[\pL\pN_-]+)+`)

// Untrusted makes text from a message fit for an alert: it has no secret and no address, can mention
// nobody, and can form no link. A chat has more readers than any terminal, so --show-secrets does not reach it.
func Untrusted(s string) string {
	const mostCharacters = 300
	return dotted.ReplaceAllStringFunc(Name(text.Cut(secret.Hide(s, secret.Credential|secret.CardNumber|secret.Address), mostCharacters)), func(name string) string {
		if !mayBeHost(name) {
			return name
		}
		return strings.ReplaceAll(name, ".", "[.]")
	})
}

// mayBeHost tells example.com, which a chat links by itself, from java.net.SocketTimeoutException and 1.5.
func mayBeHost(name string) bool {
	last := name[strings.LastIndexByte(name, '.')+1:]
	if strings.Trim(last, "0123456789") == "" {
		return strings.Count(name, ".") > 1
	}
	return !strings.HasSuffix(last, "Exception") && !strings.HasSuffix(last, "Error")
}
