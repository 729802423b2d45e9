package convention

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/acemq/acemq-tui/message"
)

// A shovel and a federation link each add a table to their header as they forward a message, newest first.
const (
	shovelled = "x-shovelled"
	federated = "x-received-from"
)

// Place is a vhost. Host is empty for one of the broker that the message was forwarded to.
type Place struct{ Host, Vhost string }

func (p Place) String() string {
	if p.Host == "" {
		return fmt.Sprintf("vhost %q", p.Vhost)
	}
	return fmt.Sprintf("vhost %q of %q", p.Vhost, p.Host)
}

// placeOf reads a URI as the broker does. It keeps nothing of the login.
func placeOf(uri string) Place {
	_, rest, _ := strings.Cut(uri, "://")
	rest, _, _ = strings.Cut(rest[strings.LastIndexByte(rest, '@')+1:], "?")
	host, vhost, _ := strings.Cut(rest, "/")
	if plain, err := url.PathUnescape(vhost); err == nil {
		vhost = plain
	}
	host = strings.TrimSuffix(strings.ToLower(host), ":5672")
	if oneOf(host, "localhost", "127.0.0.1") {
		host = ""
	}
	return Place{host, cmp.Or(vhost, "/")}
}

// explainForwarding notes whether the message failed in another vhost and was then forwarded, as
// dead letters are that a team collects in one place.
func explainForwarding(m *message.Message, o *Origin) {
	if o.Queue == "" {
		return
	}
	how := "shovelled"
	o.Elsewhere = shovelledFrom(m, o)
	if o.Elsewhere == (Place{}) {
		how, o.Elsewhere = "federated", federatedFrom(m, o)
	}
	if o.Elsewhere != (Place{}) {
		o.Evidence += ", " + how + " here from " + o.Elsewhere.String()
	}
}

// shovelledFrom follows the shovels back as far as the failure. A shovel that fed the work queue came
// before the failure, and says nothing of where that queue is.
func shovelledFrom(m *message.Message, o *Origin) Place {
	var from, to Place
	for i, entry := range m.Headers.Array(shovelled) {
		hop, _ := entry.(message.Table)
		if !hop.Has("src-uri") || fedTheOrigin(hop, m, o) {
			break
		}
		if i == 0 && hop.Has("dest-uri") {
			to = placeOf(hop.Text("dest-uri"))
		}
		from = placeOf(hop.Text("src-uri"))
	}
	if from == to {
		return Place{}
	}
	if from.Host == to.Host {
		from.Host = ""
	}
	return from
}

// fedTheOrigin reports whether a shovel is seen to have led to the queue where the message failed.
// One that shows nothing either way has not.
func fedTheOrigin(hop message.Table, m *message.Message, o *Origin) bool {
	source := hop.Text("src-queue")
	queue := hop.Text("dest-queue")
	exchange := hop.Text("dest-exchange")
	switch {
	case queue != "":
		return queue == o.Queue
	case roleOf(source).HoldsFailures():
		return false
	case exchange != "":
		// If it had come after the failure, the message would have been delivered by that exchange.
		return exchange != m.Exchange || o.HasRoute && exchange == o.Exchange
	}
	return source == o.Queue || hop.Has("src-exchange") && hop.Text("src-exchange") != m.Exchange
}

// federatedFrom returns the upstream of the latest link, if that link is how the message came to the
// failure queue: it federates that queue, or the dead-letter exchange.
func federatedFrom(m *message.Message, o *Origin) Place {
	links := m.Headers.Array(federated)
	if len(links) == 0 {
		return Place{}
	}
	link, _ := links[0].(message.Table)
	queue, exchange := link.Text("queue"), link.Text("exchange")
	byQueue := queue != "" && queue != o.Queue && (queue == m.Queue || queue == m.RoutingKey)
	byExchange := exchange != "" && exchange == m.Exchange && exchange != o.Exchange
	if !byQueue && !byExchange {
		return Place{}
	}
	from := placeOf(link.Text("uri"))
	from.Vhost = cmp.Or(link.Text("vhost"), from.Vhost)
	return from
}
