// Package alert tells webhooks of events: once each, also across restarts, and without ever making the
// caller wait for a receiver.
package alert

import (
	"regexp"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/secret"
)

// Alert is the body of a request to a webhook. Its fields are kept in every later release.
type Alert struct {
	// Text is all that Slack shows.
	Text string `json:"text"`
	// ID is the same in each try at one alert, so that a receiver can tell a repeat.
	ID    string    `json:"id"`
	Event string    `json:"event"`
	At    time.Time `json:"at"`
	Vhost string    `json:"vhost"`
	Queue string    `json:"queue"`
	Count int       `json:"count"`
	Cause string    `json:"cause,omitempty"`
	// Group selects the cause with --group.
	Group  string `json:"group,omitempty"`
	Rule   string `json:"rule,omitempty"`
	Target string `json:"target,omitempty"`
}

// plainAlert adds Slack's switches against markup and previews of links.
type plainAlert struct {
	Alert
	Markup      bool `json:"mrkdwn"`
	UnfurlLinks bool `json:"unfurl_links"`
	UnfurlMedia bool `json:"unfurl_media"`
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
