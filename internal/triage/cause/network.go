package cause

import (
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/exception"
	"github.com/acemq/acemq-tui/internal/triage/cause/pattern"
)

// A timeout or a refused connection reads the same whichever service was down. A replay by such a cause
// would send messages to a service that is still broken, so the cause has to say which one it was.

var (
	// networkTypes are parts of the names of exceptions, and networkPhrases of their texts.
	networkTypes = phrasesOf(
		"timeout", "timedout", "socket", "connect", "brokenpipe", "unknownhost", "unresolvedaddress", "noroute", "gaierror", "ssl", "tls",
		"certificate", "certpath", "nohttpresponse", "eoferror", "closedchannel", "econn", "epipe", "unreach", "aborterror",
	)
	networkPhrases = phrasesOf(
		"timed out", "timeout", "deadline exceeded", "deadline_exceeded", "connection refused", "actively refused", "connection reset",
		"connection closed", "connection terminated", "closed the connection", "forcibly closed", "broken pipe", "hang up", "other side closed",
		"unreachable", "no route to host", "failed to connect", "could not connect", "couldn't connect", "can't connect", "cannot connect",
		"unable to connect", "can't reach", "econn", "etimedout", "epipe", "ehostunreach", "enetunreach", "enotfound", "eai_again", "getaddrinfo",
		"no such host", "resolve host", "translate host", "name resolution", "service not known", "dial tcp", "curl error", "certificate", "x509",
		"tls", "ssl", "handshake", "eof", "end of stream", "never received", "failed to respond", "empty reply",
		"connection to ", "connection attempt", "dial unix", "unix socket", "connect enoent", "connect eacces", "through socket",
		"code = unavailable", "no healthy upstream", "since batch creation",
	)
	// neverConnected show that a call did not get as far as a gateway, so that what lies behind it is not at fault.
	neverConnected = phrasesOf(
		"dial tcp", "refused", "econnrefused", "connect timed out", "connecttimeout", "unknownhost", "enotfound", "getaddrinfo", "resolve host",
		"no such host", "no route to host", "certificate", "certpath", "handshake",
	)
	// serverTimeouts are a server's answers, and so show that it was reached.
	serverTimeouts = phrasesOf("lock ", "statement", "transaction")
	// drivers each speak to one kind of server, and so say what was unreachable.
	drivers = phrasesOf(
		"sql", "mysql", "pymysql", "npgsql", "postgres", "psycopg", "asyncpg", "pg", "maria", "oracle", "hikari", "redis", "ioredis", "predis",
		"lettuce", "mongo", "pymongo", "memcache", "cassandra", "elasticsearch", "amqp", "rabbit", "pika", "kafka", "smtp", "mail", "nodemailer",
	)
)

// phrases are filed under their first letter, so that a text is read once for all of them.
type phrases [256][]string

func phrasesOf(lowerCase ...string) *phrases {
	var p phrases
	for _, phrase := range lowerCase {
		p[phrase[0]] = append(p[phrase[0]], phrase)
	}
	return &p
}

// in reports whether a word of the text, or a part of a name in camel case, begins one of the phrases.
func (p *phrases) in(text string) bool {
	var previous byte
	for i := range len(text) {
		b := text[i]
		if !isLetter(previous) || b < 'a' && previous >= 'a' {
			for _, phrase := range p[b|' '] {
				if len(phrase) <= len(text)-i && strings.EqualFold(text[i:i+len(phrase)], phrase) {
					return true
				}
			}
		}
		previous = b
	}
	return false
}

func isLetter(b byte) bool { return b|' ' >= 'a' && b|' ' <= 'z' }

// isNetworkFailure takes the root with its text masked, so that no value of the message can pass for a phrase.
func isNetworkFailure(chain exception.Chain, root exception.Exception) bool {
	if networkPhrases.in(root.Text) {
		return !serverTimeouts.in(root.Text)
	}
	hasNetworkType := func(e exception.Exception) bool { return networkTypes.in(exception.ShortType(e.Type)) }
	return slices.ContainsFunc(chain, hasNetworkType) || strings.Contains(root.Properties(), "syscall: 'connect'")
}

// withService adds to a masked root what the client could not reach, or what gave it a bad answer. That is
// the service's host or port if any error of the chain has it, and otherwise the database driver or the like.
// Failing both, it is where the application made the call, and what the application said of it.
func withService(root exception.Exception, reading pattern.Reading, chain exception.Chain, data pattern.Data) exception.Exception {
	texts := make([]string, 0, 2*len(chain))
	for _, e := range slices.Backward(chain) {
		text := e.Text
		if strings.HasSuffix(e.Type, "UnknownHostException") {
			text = e.String() // Only its type says that the text is a host.
		}
		texts = append(texts, text, e.Properties())
	}
	service := pattern.ServiceIn(texts, data)
	if service.Route != "" && !reading.HasStatus && neverConnected.in(root.String()) {
		service.Route = ""
	}
	if reading.HidName && !reading.HasStatus { // An answer can repeat any value of the request.
		root.Text = pattern.OfCall(chain.Root().Text, data, service)
	}
	if service.Name != "" && strings.HasSuffix(root.Type, "UnknownHostException") {
		root.Text = "" // It is the host, with a reason only if the answer was not in Java's cache.
	}
	switch name := service.String(); {
	case strings.Contains(root.Text, name):
	case root.Type == "":
		root.Text += " (calling " + name + ")"
	default:
		root.Type += " calling " + name
	}
	if service.IsDistinct() || drivers.in(chain.Root().Type) {
		return root
	}
	if len(chain) == 1 && !chain.HasFrames() {
		return root
	}
	client := chain.Client()
	if drivers.in(client) {
		return withDetail(root, " in "+client)
	}
	said := applicationsWords(chain, data, service)
	if callers := callers(chain, said != ""); callers != "" {
		root = withDetail(root, callers)
	} else if client != "" {
		root = withDetail(root, " in "+client)
	}
	if said != "" {
		root.Text = strings.TrimSpace(root.Text + " (" + said + ")")
	}
	return root
}

// applicationsWords are those of the innermost wrapper that the application threw itself.
func applicationsWords(chain exception.Chain, data pattern.Data, service pattern.Service) string {
	for i, wrapper := range slices.Backward(chain.Wrappers()) {
		if wrapper.IsFromApplication() {
			said := pattern.OfCall(ownWords(chain, i), data, service)
			return exception.Exception{Type: exception.ShortType(wrapper.Type), Text: said}.String()
		}
	}
	return ""
}

// callers names the application's function that made a call. That is often a helper through which all
// services are called, so unless it has explained itself, its own caller is named too.
func callers(chain exception.Chain, isExplained bool) (names string) {
	first := ""
	for frame := range chain.OwnFrames() {
		switch name := frame.Name(); {
		case isExplained:
			return " at " + name
		case first == "":
			first, names = name, " at "+name
		case name != first:
			return names + " from " + name
		}
	}
	return names
}
