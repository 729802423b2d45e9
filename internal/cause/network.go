package cause

import (
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/cause/pattern"
	"github.com/acemq/acemq-tui/internal/exception"
)

// A timeout or a refused connection reads the same whichever service was down. A replay by such a cause
// would send messages to a service that is still broken, so the cause has to say which one it was.

var (
	// networkTypes are parts of the names of exceptions, and networkPhrases of their texts, in lower case.
	networkTypes = []string{
		"timeout", "timedout", "socket", "connect", "brokenpipe", "unknownhost", "unresolvedaddress", "noroute", "gaierror", "ssl", "tls",
		"certificate", "certpath", "nohttpresponse", "eoferror", "closedchannel", "errno::econn", "errno::epipe", "unreach", "aborterror",
	}
	networkPhrases = []string{
		"timed out", "timeout", "deadline exceeded", "deadline_exceeded", "connection refused", "actively refused", "connection reset",
		"connection closed", "connection terminated", "closed the connection", "forcibly closed", "broken pipe", "hang up", "other side closed",
		"unreachable", "no route to host", "failed to connect", "could not connect", "couldn't connect", "can't connect", "cannot connect",
		"unable to connect", "can't reach", "econn", "etimedout", "epipe", "ehostunreach", "enotfound", "eai_again", "getaddrinfo", "no such host",
		"resolve host", "translate host", "name resolution", "service not known", "dial tcp", "curl error", "certificate", "x509", "tls", "ssl",
		"handshake", ": eof", "unexpected eof", "end of stream", "never received", "failed to respond", "empty reply",
	}
	// serverTimeouts are a server's answers, and so show that it was reached.
	serverTimeouts = []string{"lock ", "statement", "transaction"}
	// drivers each speak to one kind of server, and so say what was unreachable.
	drivers = []string{
		"sql", "postgres", "psycopg", "asyncpg", "pg::", "pg-", "maria", "oracle", "hikari", "redis", "lettuce", "mongo", "memcache", "cassandra",
		"elasticsearch", "amqp", "rabbit", "pika", "kafka", "smtp", "mail",
	}
)

// isNetworkFailure takes the root with its text masked, so that no value of the message can pass for a phrase.
func isNetworkFailure(chain exception.Chain, root exception.Exception) bool {
	text := strings.ToLower(root.Text)
	if containsAny(text, networkPhrases) {
		return !containsAny(text, serverTimeouts)
	}
	hasNetworkType := func(e exception.Exception) bool {
		return containsAny(strings.ToLower(exception.ShortType(e.Type)), networkTypes) || strings.HasPrefix(e.Type, "Errno::E") && e.Text == ""
	}
	return slices.ContainsFunc(chain, hasNetworkType) || strings.Contains(chain.Root().Properties(), "syscall: 'connect'")
}

// withService adds to a masked root what the client could not reach, or what gave it a bad answer. That is
// the service's host or port if any error of the chain has it, and otherwise the database driver or the like.
// Failing both, it is where the application made the call, and what the application said of it.
func withService(root exception.Exception, chain exception.Chain, data pattern.Data) exception.Exception {
	texts := make([]string, 0, 2*len(chain))
	for _, e := range slices.Backward(chain) {
		texts = append(texts, e.String(), e.Properties())
	}
	service := pattern.ServiceIn(texts, data)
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
	if service.IsDistinct() || isDriver(chain.Root().Type) {
		return root
	}
	if len(chain) == 1 && !chain.HasFrames() {
		return root
	}
	client := chain.Client()
	if isDriver(client) {
		return withDetail(root, " in "+client)
	}
	said := applicationsWords(chain, data)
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

func isDriver(name string) bool {
	return name == "pg" || name != "" && containsAny(strings.ToLower(name), drivers)
}

// applicationsWords are those of the innermost wrapper that the application threw itself.
func applicationsWords(chain exception.Chain, data pattern.Data) string {
	for i, wrapper := range slices.Backward(chain.Wrappers()) {
		if wrapper.IsFromApplication() {
			return exception.Exception{Type: exception.ShortType(wrapper.Type), Text: ownWords(chain, i, data)}.String()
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
