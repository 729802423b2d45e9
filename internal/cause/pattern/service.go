package pattern

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Service is what a client tried to reach, without what tells its replicas apart.
type Service struct {
	// Name is "" for an IP address, and for a host that is the message's own data.
	Name string
	Port string
}

func (s Service) String() string {
	switch {
	case s.Port == "":
		return s.Name
	case s.Name == "":
		return Placeholder + ":" + s.Port
	}
	return s.Name + ":" + s.Port
}

// webPorts are those that unrelated services share.
var webPorts = wordSet("80 443 3000 5000 8000 8080 8443 50051")

// IsDistinct reports whether the name or the port would tell this service from another.
func (s Service) IsDistinct() bool { return s.isNamed() || s.Port != "" && !webPorts[s.Port] }

func (s Service) isNamed() bool { return s.Name != "" && s.Name != "localhost" }

// ServiceIn finds the service in the texts of a chain of errors, which are given root first. The root
// often has only an IP address, and a wrapper the name. But a wrapper can also mention some other
// host, so a name counts only if its port is the one that was seen first.
func ServiceIn(texts []string, data Data) (found Service) {
	// These bound the work for one message, since each host is looked for in its body.
	const longest, mostPeers = 8 << 10, 16
	peers := 0
	for _, text := range texts {
		text = text[:min(len(text), longest)]
		for _, p := range peersIn(text) {
			if peers++; peers > mostPeers {
				return found
			}
			s := Service{serviceName(p.host, text, data), p.port}
			switch {
			case found.Port != "" && s.Port != found.Port && (p.schemePort != found.Port || s.Port != ""):
			case !found.isNamed() && (s.isNamed() || found.Port == ""), s.Name == found.Name && s.Port != "":
				found = s
			}
		}
	}
	return found
}

// peer is the far end of a connection as an error has it.
type peer struct {
	host, port string
	// schemePort is the port that a URL without one stands for.
	schemePort string
}

func peersIn(text string) (peers []peer) {
	for at := 0; at < len(text); {
		rest := text[at:]
		length := span(rest, inHost)
		if rest[0] == '[' {
			if ip, _, closed := strings.Cut(rest[:min(len(rest), len("[]")+longestIP)], "]"); closed && isIP(ip[1:]) {
				length = len(ip) + len("]")
			}
		}
		if length == 0 {
			at++
			continue
		}
		p, end := peerAt(text[:at], rest[:length], rest[length:])
		if p != (peer{}) {
			peers = append(peers, p)
		}
		at += length + end
	}
	return peers
}

const longestIP = 45

var (
	// beforeHost is what libraries write before a host that need not have a port or a dot.
	beforeHost = []string{
		"host=", "host: ", "host ", "Host: ", "hostname: ", "hostname ", "Hostname ", "host name ", "address: ", "server at ", "server on ",
		"lookup ", "ENOTFOUND ", "EAI_AGAIN ", "getaddrinfo for ", "resolve ", "UnknownHostException: ", "not valid for ", "DNS name matching ",
	}
	afterHost = []string{" port ", " on ", " failed", " ("}
	// beforeAddress is what they write before host:port. Without it, order:1234 would pass for one.
	beforeAddress = []string{" to ", " at ", " for ", " on ", "tcp ", "tcp4 ", "tcp6 ", "->", "R:", "refused: ", "timed out: ", "REFUSED ", "TIMEDOUT ", " ("}
	// beforeOtherEnd marks the client's own address, and that of the name server.
	beforeOtherEnd = []string{"from /", "L:/", "local=", "localAddress: ", "local address ", "bind "}
	// beforeManual marks a link to a library's documentation.
	beforeManual = []string{"see ", "See ", "visit ", "error at: ", "information ", "check: ", "refer to "}
	// beforePort joins a host to its port.
	beforePort = []string{":", ", port=", ", port ", " port ", ", port: ", ",port=", " on port ", ",\n"}

	schemePorts = map[string]string{"http": "80", "https": "443", "ws": "80", "wss": "443"}
	// storageSchemes have a folder or a bucket where others have a host.
	storageSchemes = wordSet("file s3 gs")
	sourceFiles    = wordSet("java kt scala cs py js mjs cjs ts go rb php c cc cpp rs ex")
)

// peerAt reads the peer that starts with a word, if one does. end is how much of after belongs to it.
func peerAt(before, word, after string) (p peer, end int) {
	if strings.HasPrefix(after, "://") {
		return peerOfURL(before, word, after)
	}
	host := strings.TrimRight(word, ".")
	if startsWithAny(after, " ") && !hasAnyPrefix(after, afterHost) && !strings.Contains(host, ".") {
		return peer{}, 0 // Most words are in the middle of a sentence.
	}
	lead := strings.TrimRight(before, `"'`)
	isQuoted := len(lead) < len(before)
	port, end := cutPort(after, isQuoted)
	label, dotted := lastLabel(host)
	switch {
	case host == "" || dotted && sourceFiles[label] && !topLevelDomains[label]:
	case port != "" && (strings.HasPrefix(after[end:], "->") || hasAnySuffix(lead, beforeOtherEnd) || port == "53"):
	case isIP(strings.Trim(host, "[]")), host == "1" && strings.HasSuffix(before, "::"):
		if port != "" {
			return peer{port: port}, end
		}
	case !isLetter(host[0]):
	case hasAnySuffix(lead, beforeHost) && (port != "" || isQuoted || dotted || isBareHost(host, after)):
		return peer{host: host, port: port}, end
	case dotted && strings.HasSuffix(lead, ", not ") && strings.Contains(lead, "certificate is valid for "):
		return peer{host: host}, end
	case port == "":
	case dotted && consistsOf(label, isLower), host == "localhost", servicePorts[port], webPorts[port], after[0] == '/',
		roleOf(host) == 0 && hasAnySuffix(lead, beforeAddress):
		return peer{host: host, port: port}, end
	}
	return peer{}, end
}

// isBareHost tells the "stock" of "lookup stock: no such host" from the next word of a sentence.
func isBareHost(word, after string) bool {
	isLast := after == "" || startsWithAny(after, ":;,\n") || hasAnyPrefix(after, afterHost)
	return isLast && roleOf(word) == 0 && !isOrdinaryForm(word)
}

func peerOfURL(before, scheme, after string) (p peer, end int) {
	end = max(pathLength(after), len("://"))
	authority := after[len("://"):end]
	if i := strings.IndexAny(authority, "/?"); i >= 0 {
		authority = authority[:i]
	}
	authority = authority[strings.LastIndexByte(authority, '@')+1:]
	if hasAnySuffix(before, beforeManual) || storageSchemes[scheme] || authority == "" {
		return peer{}, end
	}
	p = peer{host: authority[:span(authority, inHost)], schemePort: schemePorts[scheme]}
	if i := strings.LastIndexByte(authority, ':'); i >= 0 && isPort(authority[i+1:]) {
		p.port = authority[i+1:]
	}
	if isIP(p.host) {
		p.host = ""
	}
	return p, end
}

// cutPort reads the port after a host. The host's IP address may stand between them, as in Java's
// db/10.0.0.7:5432 and in libpq's "db" (10.0.0.7), port 5432.
func cutPort(after string, isQuoted bool) (port string, end int) {
	rest := after
	if isQuoted {
		rest = strings.TrimLeft(rest, `"'`)
	}
	switch {
	case strings.HasPrefix(rest, "/<unresolved>"):
		rest = rest[len("/<unresolved>"):]
	case strings.HasPrefix(rest, "/") && isIP(rest[1:1+span(rest[1:], inHost)]):
		rest = rest[1+span(rest[1:], inHost):]
	case strings.HasPrefix(rest, " ("):
		if ip, _, closed := strings.Cut(rest[2:min(len(rest), longestIP)], ")"); closed && isIP(ip) {
			rest = rest[len(" ()")+len(ip):]
		}
	}
	switch i := slices.IndexFunc(beforePort, func(join string) bool { return strings.HasPrefix(rest, join) }); {
	case i >= 0 && beforePort[i] == ",\n":
		// Node's list of an error's properties
		key, number, _ := strings.Cut(strings.TrimLeft(rest, ",\n "), ": ")
		if key != "port" && key != "remotePort" {
			return "", 0
		}
		rest = strings.TrimPrefix(number, "'")
	case i >= 0:
		rest = rest[len(beforePort[i]):]
	case isQuoted && strings.HasPrefix(rest, ", "):
		rest = rest[len(", "):] // Python's ('10.0.0.7', 5432)
	default:
		return "", 0
	}
	port = rest[:span(rest, isDigit)]
	beyond := rest[len(port):]
	goesOn := beyond != "" && (isLetter(beyond[0]) || beyond[0] == '_') || len(beyond) > 1 && beyond[0] == '.' && isDigit(beyond[1])
	if !isPort(port) || goesOn {
		return "", 0
	}
	return port, len(after) - len(rest) + len(port)
}

func isPort(s string) bool {
	n, err := strconv.ParseUint(s, 10, 16)
	return err == nil && n > 0 && s[0] != '0'
}

func isIP(s string) bool {
	if s == "" || !isHexDigit(s[0]) && s[0] != ':' || !consistsOf(s, func(b byte) bool { return isHexDigit(b) || b == '.' || b == ':' }) {
		return false
	}
	_, err := netip.ParseAddr(s)
	return err == nil
}

func hasAnySuffix(s string, suffixes []string) bool {
	for _, suffix := range suffixes {
		if at := len(s) - len(suffix); at >= 0 && s[at] == suffix[0] && s[at:] == suffix {
			return true
		}
	}
	return false
}

// serviceName is a host without the numbers and hashes of its replicas, and without a tenant's name.
func serviceName(host, text string, data Data) string {
	if host == "" || data.hasHost(host) || isCustomersHost(host, text) {
		return ""
	}
	labels := strings.Split(host, ".")
	for i, label := range labels {
		if i == 0 && len(labels) > 2 && data.has(label) {
			labels[i] = Placeholder
		} else {
			labels[i] = withoutReplica(label)
		}
	}
	if strings.HasPrefix(labels[0], "ip-"+Placeholder) || labels[0] == Placeholder && len(labels) == 1 {
		return "" // A machine's name, which says no more than its address.
	}
	return strings.ToLower(strings.Join(labels, "."))
}

// isCustomersHost goes by the sentence: each webhook has a host of its own, on the public internet.
func isCustomersHost(host, text string) bool {
	domain, dotted := lastLabel(host)
	if !dotted || privateDomains[domain] {
		return false
	}
	sentence, _, _ := strings.Cut(text, host)
	sentence = strings.ToLower(sentence)
	return strings.Contains(sentence, "webhook") || strings.Contains(sentence, "callback")
}

var privateDomains = wordSet("internal local localdomain lan corp svc consul")

// withoutReplica turns db-2, db02 and db-7d9f8b6c5-xkqzp into db-<*> and db<*>. All that follows the
// first number goes, as the last part of a pod's name need have no digit.
func withoutReplica(label string) string {
	at := 0
	for part := range strings.SplitSeq(label, "-") {
		letters := span(part, isLetter)
		switch {
		case !hasDigit(part) || roleOf(part).is(term) && part != "db2" && part != "mysql2":
		case letters >= 2 && consistsOf(part[letters:], isDigit) && (at == 0 || len(part) <= len("db02") || !consistsOf(part, isHexDigit)):
			return label[:at+letters] + Placeholder
		case at == 0 && letters > 0 && !consistsOf(part, isHexDigit) && isLetter(part[len(part)-1]) && len(part) < 8:
			// A name such as b2b.
		default:
			return label[:at] + Placeholder + wordsAfterNumber(label[at:])
		}
		at += len(part) + len("-")
	}
	return label
}

// wordsAfterNumber keeps the end of prod-1-payments, which is a name and no hash.
func wordsAfterNumber(tail string) string {
	number, words, _ := strings.Cut(tail, "-")
	if len(number) > 2 || words == "" {
		return ""
	}
	return "-" + withoutReplica(words)
}
