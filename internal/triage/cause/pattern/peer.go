package pattern

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// peer is the far end of a connection as an error has it.
type peer struct {
	host, port string
	// schemePort is the port that a URL without one stands for.
	schemePort string
	// path is that of a URL, and socket that of a Unix socket.
	path, socket string
	// subject is a gRPC service or a Kafka topic, which stands in for a host that the error does not name.
	subject string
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
		if length <= len("fd00") && startsWithAny(rest[length:], ":") && (at == 0 || !inWord(text[at-1])) {
			length = max(length, bareIPv6Length(rest))
		}
		if rest[0] == '/' {
			if path := socketAt(text[:at], rest); path != "" {
				return append(peers, peer{socket: path})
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

// bareIPv6Length measures an address that has no brackets. Node joins the port to it with one more colon.
func bareIPv6Length(s string) int {
	s = s[:min(len(s), longestIP+len(":65535 "))]
	length := span(s, func(b byte) bool { return isHexDigit(b) || b == ':' || b == '.' })
	if length < len(s) && inWord(s[length]) || strings.Count(s[:length], ":") < 2 {
		return 0
	}
	address := strings.TrimRight(s[:length], ":.")
	isAlone := startsWithAny(s[len(address):], `'")`) || strings.HasPrefix(s[len(address):], " port ")
	if i := strings.LastIndexByte(address, ':'); i > 0 && !isAlone && isPort(address[i+1:]) && isIP(address[:i]) {
		return i
	}
	if isIP(address) {
		return len(address)
	}
	return 0
}

const postgresSocket = "/.s.PGSQL."

// beforeSocket is what libraries write before the path of a Unix socket.
var beforeSocket = []string{"unix ", "unix:", " socket ", " socket: ", "@->", "connect ENOENT ", "connect EACCES ", "ECONNREFUSED ", "connect(2) for "}

// socketAt returns the path at the start of rest if it is that of a Unix socket.
func socketAt(before, rest string) string {
	const longest = 108 // The kernel's limit.
	if before != "" && (inHost(before[len(before)-1]) || before[len(before)-1] == '/') {
		return ""
	}
	path := rest[:pathLength(rest[:min(len(rest), longest)])]
	isSocket := hasAnySuffix(path, []string{".sock", ".socket"}) || strings.Contains(path, postgresSocket) ||
		hasAnySuffix(strings.TrimRight(before, `"'`), beforeSocket)
	if !isSocket || len(path) < 2 || !isLetter(path[1]) {
		return ""
	}
	return path
}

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
	beforePort = []string{":", ", port=", ", port ", " port ", ", port: ", ",port=", " port=", " on port ", ",\n"}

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
	isSetting := strings.HasSuffix(before, "host=")
	switch {
	case startsWithAny(after, " ") && !isSetting && !hasAnyPrefix(after, afterHost) && !strings.Contains(host, "."):
		return peer{}, 0 // Most words are in the middle of a sentence.
	case len(after) > 1 && after[0] == '/' && isUpper(after[1]) && isGRPCService(word):
		return peer{subject: word}, 0
	case strings.HasSuffix(before, " record(s) for "):
		return peer{subject: strings.TrimSuffix(strings.TrimRight(word, "0123456789"), "-")}, 0 // Without its partition.
	}
	lead := strings.TrimRight(before, `"'`)
	isQuoted := len(lead) < len(before)
	port, end := cutPort(after, isQuoted)
	label, dotted := lastLabel(host)
	switch {
	case host == "" || dotted && sourceFiles[label] && !topLevelDomains[label]:
	case port != "" && (strings.HasPrefix(after[end:], "->") || hasAnySuffix(lead, beforeOtherEnd) || port == "53"):
	case isIP(strings.Trim(host, "[]")):
		if port != "" {
			return peer{host: hostAfterAddress(after[end:]), port: port}, end
		}
	case !isLetter(host[0]):
	case hasAnySuffix(lead, beforeHost) && (port != "" || isSetting || isQuoted || dotted || isBareHost(host, after)):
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

// hostAfterAddress reads the name in pgx's "10.0.0.7:5432 (db): dial error".
func hostAfterAddress(after string) string {
	rest, opens := strings.CutPrefix(after, " (")
	host := rest[:span(rest, inHost)]
	if !opens || !strings.HasPrefix(rest[len(host):], "): ") || isIP(host) {
		return ""
	}
	return host
}

// isBareHost tells the "stock" of "lookup stock: no such host" from the next word of a sentence.
func isBareHost(word, after string) bool {
	isLast := after == "" || startsWithAny(after, ":;,\n") || hasAnyPrefix(after, afterHost)
	return isLast && roleOf(word) == 0 && (hasDigit(word) || !isOrdinaryForm(word))
}

func peerOfURL(before, scheme, after string) (p peer, end int) {
	end = max(pathLength(after), len("://"))
	authority, _, _ := strings.Cut(after[len("://"):end], "?")
	path := ""
	if i := strings.IndexByte(authority, '/'); i >= 0 {
		authority, path = authority[:i], authority[i:]
	}
	if scheme == "unix" && authority == "" {
		return peer{socket: path}, end
	}
	authority = authority[strings.LastIndexByte(authority, '@')+1:]
	if hasAnySuffix(before, beforeManual) || storageSchemes[scheme] || authority == "" {
		return peer{}, end
	}
	p = peer{host: authority[:span(authority, inHost)], schemePort: schemePorts[scheme], path: path}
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
