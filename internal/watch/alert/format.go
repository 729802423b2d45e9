package alert

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/acemq/acemq-tui/internal/text"
)

// Format is the kind of a receiver.
type Format string

// The formats.
const (
	Slack        Format = "slack"
	Teams        Format = "teams"
	Discord      Format = "discord"
	Alertmanager Format = "alertmanager"
)

// Receiver is a webhook. Its URL is a secret.
type Receiver struct {
	URL    string
	Format Format
}

// rate is how often a receiver may be called.
type rate struct {
	// gap is the least time between two requests.
	gap time.Duration
	// After a burst of so many, there is one request in each period. Both are zero if the gap is the only limit.
	burst  int
	period time.Duration
}

// rates are within what the receivers' makers state. Slack takes a message a second, and a Discord channel 30 a minute.
// Teams takes 4 a second, 100 an hour, 150 in two hours and 1,800 a day. Alertmanager states no limit.
var rates = map[Format]rate{
	Slack:        {gap: time.Second},
	Discord:      {gap: 2 * time.Second},
	Teams:        {gap: time.Second, burst: 20, period: time.Minute},
	Alertmanager: {gap: time.Second},
}

// The most characters of text. Slack advises 4,000, and Discord refuses more than 2,000. A card for Teams may have 28 KB.
const (
	mostForSlack   = 4000
	mostForDiscord = 2000
	mostForTeams   = 4000
	// mostPlaces bounds the list of queues in Slack's format.
	mostPlaces = 200
)

// inert is a last guard on the text of a message, which may have come from the team's record.
func inert(s string, most int) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Name(line)
	}
	return text.Cut(strings.Join(lines, "\n"), most)
}

type slackBody struct {
	Alert
	// Resolves is the event of the alert that a message of the event "resolved" ends.
	Resolves string  `json:"resolves,omitempty"`
	Queues   []Place `json:"queues"`
	// These are Slack's switches against markup and previews of links.
	Markup      bool `json:"mrkdwn"`
	UnfurlLinks bool `json:"unfurl_links"`
	UnfurlMedia bool `json:"unfurl_media"`
}

func forSlack(m message) slackBody {
	body := slackBody{Alert: m.Alert}
	body.Text = inert(m.Text, mostForSlack)
	if m.Event == resolved {
		body.Resolves = m.about[0].Alert.Event
	}
	for _, i := range m.about {
		place := i.Alert.Place
		if m.Event == resolved {
			place.Count = 0
		}
		if len(body.Queues) < mostPlaces && !slices.Contains(body.Queues, place) {
			body.Queues = append(body.Queues, place)
		}
	}
	return body
}

type discordBody struct {
	Content  string `json:"content"`
	Mentions struct {
		Parse []string `json:"parse"`
	} `json:"allowed_mentions"`
	Flags int `json:"flags"`
}

// markdown finds what Discord would take for formatting, anywhere or at the start of a line.
var markdown = regexp.MustCompile(`(?m)[\\*_~|\[\]]|^[#-]`)

func forDiscord(m message) discordBody {
	const suppressEmbeds = 1 << 2
	body := discordBody{Flags: suppressEmbeds}
	body.Mentions.Parse = []string{} // An empty list allows none, and no list allows those of users.
	// The text is cut before it is escaped, so that no escape is cut in two. An emoji may count as two characters.
	for most := mostForDiscord; ; most -= most / 10 {
		body.Content = markdown.ReplaceAllString(inert(m.Text, most), `\$0`)
		if len(utf16.Encode([]rune(body.Content))) <= mostForDiscord {
			return body
		}
	}
}

// The parts of a message with an Adaptive Card, which both a workflow's webhook and the older connector take.
type (
	teamsBody struct {
		Type        string            `json:"type"`
		Attachments []teamsAttachment `json:"attachments"`
	}
	teamsAttachment struct {
		ContentType string      `json:"contentType"`
		Content     cardElement `json:"content"`
	}
	cardElement struct {
		Type    string        `json:"type"`
		Schema  string        `json:"$schema,omitempty"`
		Version string        `json:"version,omitempty"`
		Body    []cardElement `json:"body,omitempty"`
		Inlines []cardElement `json:"inlines,omitempty"`
		Text    string        `json:"text,omitempty"`
	}
)

// forTeams puts each line in a TextRun, since the usual TextBlock would read it as Markdown.
func forTeams(m message) teamsBody {
	card := cardElement{Type: "AdaptiveCard", Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Version: "1.2"}
	for line := range strings.SplitSeq(inert(m.Text, mostForTeams), "\n") {
		card.Body = append(card.Body, cardElement{Type: "RichTextBlock", Inlines: []cardElement{{Type: "TextRun", Text: line}}})
	}
	return teamsBody{Type: "message", Attachments: []teamsAttachment{{ContentType: "application/vnd.microsoft.card.adaptive", Content: card}}}
}
