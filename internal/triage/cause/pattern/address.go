package pattern

import (
	"strings"
)

// address writes a URL, an e-mail address, a host or a file's name. Each is masked as a whole,
// since any of its parts can be a customer's name.
func (m *masker) address(c *cursor) int {
	const longest = 2048
	if previous := c.previous(); inWord(previous) || previous == '.' || previous >= 0x80 {
		return 0
	}
	rest := c.rest()
	rest = rest[:min(len(rest), longest)]
	dotted := rest[:span(rest, inHost)]
	after := rest[len(dotted):]
	name := strings.TrimRight(dotted, ".")
	length := 0
	switch {
	case strings.HasPrefix(after, "://"):
		return m.url(rest, len(dotted)+len("://"))
	case strings.HasPrefix(after, "@"):
		domain := strings.TrimRight(after[1:1+span(after[1:], inHost)], ".")
		if strings.Contains(domain, ".") {
			length = len(dotted) + 1 + len(domain)
		}
	case (dotted == "arn" || dotted == "urn") && strings.HasPrefix(after, ":") && !strings.HasPrefix(rest, "urn:message:"),
		len(dotted) == 1 && strings.HasPrefix(after, `:\`):
		length = pathLength(rest)
	case strings.HasPrefix(after, "/") && !isHost(name, ""):
		if path := rest[:pathLength(rest)]; hasFileExtension(path) || isResourceName(path) {
			length = len(path)
		}
	case strings.HasPrefix(dotted, "eyJ") && len(dotted) > 20, hasFileExtension(name) && !startsWithAny(after, "("):
		length = len(name) // A JSON web token, or a file.
	case isHost(name, after):
		m.host(name)
		return len(name)
	}
	if length > 0 {
		m.variable()
		m.remember(value)
	}
	return length
}

func inHost(b byte) bool { return inWord(b) || b == '.' || b == '%' || b >= 0x80 }

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	// topLevelDomains leaves out those that are also common names of fields, such as id, name and info.
	topLevelDomains = wordSet(`com org net io dev cloud gov edu xyz ai co eu de uk fr nl es pt pl se dk fi ch cz ru us ca br mx au nz jp cn
		internal local localdomain lan corp svc consul example invalid test`)
	// wordDomains could end the path of a field too, and so count only in a longer name.
	wordDomains    = wordSet("app shop store tech online biz me tv it be")
	fileExtensions = wordSet(`pdf csv tsv xls xlsx doc docx ppt pptx txt png jpg jpeg gif webp svg heic tif tiff mp3 mp4 mov wav zip gz tar tmp
		bin dat parquet avro json xml html eml`)
)

func lastLabel(name string) (label string, dotted bool) {
	i := strings.LastIndexByte(name, '.')
	return name[i+1:], i > 0
}

func hasFileExtension(name string) bool {
	extension, dotted := lastLabel(name)
	return dotted && len(extension) <= len("parquet") && fileExtensions[strings.ToLower(extension)]
}

// isResourceName spots the names that clouds give to things: projects/shop/topics/orders.
func isResourceName(path string) bool {
	return strings.Count(path, "/") >= 3 && hasAnyPrefix(path, []string{"projects/", "subscriptions/", "namespaces/"})
}

func isHost(name, after string) bool {
	label, dotted := lastLabel(name)
	if !dotted || !consistsOf(label, isLower) {
		return false
	}
	hasPort := len(after) > 2 && after[0] == ':' && isDigit(after[1])
	return topLevelDomains[label] || hasPort || wordDomains[label] && strings.Count(name, ".") >= 2
}

// host keeps the name of a service, which is configuration and tells one outage from another. Any
// other host may be a replica's or a customer's.
func (m *masker) host(name string) {
	first, domain, dotted := strings.Cut(name, ".")
	inCluster := !dotted || strings.HasSuffix(domain, ".svc") || strings.HasSuffix(domain, ".svc.cluster.local")
	switch {
	case first == "" || strings.ContainsAny(name, "0123456789[%") || m.data.hasHost(name):
		m.variable()
	case inCluster, first == "api" && strings.Count(domain, ".") == 1:
		m.keep(name)
	default:
		m.variable()
	}
}

// url writes the scheme, and the host if that names a service. A user and a password never stay.
func (m *masker) url(text string, schemeLength int) int {
	length := max(pathLength(text), schemeLength)
	scheme, rest := text[:schemeLength], text[schemeLength:length]
	authority, _, _ := strings.Cut(rest, "/")
	authority = authority[strings.LastIndexByte(authority, '@')+1:]
	host := authority[:span(authority, inHost)]
	m.keep(scheme)
	if strings.HasPrefix(scheme, "http") && !strings.Contains(rest, "@") {
		m.host(host)
		m.keep("/")
	}
	m.variable()
	m.remember(httpMethod)
	return length
}

// pathLength measures a path or a URL, without the punctuation of the sentence around it.
func pathLength(s string) int {
	length := span(s, func(b byte) bool { return !isSpace(b) && strings.IndexByte("\"'`<>|", b) < 0 })
	return len(strings.TrimRight(s[:length], ".,:;)]}\\"))
}

// path writes an absolute or a relative path.
func (m *masker) path(c *cursor) int {
	rest := c.rest()
	if strings.IndexByte(" \n\t\"'`([=", c.previous()) < 0 || !hasAnyPrefix(rest, []string{"/", `\\`, "~/", "./", "../"}) {
		return 0
	}
	path := rest[:pathLength(rest)]
	if len(path) < 2 || isPointer(path, rest[len(path):], m.recent[0]) {
		return 0
	}
	r := value
	if m.recent[0].is(httpMethod) {
		m.keep(endpoint(path))
		r = httpMethod
	}
	if !m.endsWith(path) {
		m.variable()
	}
	m.remember(r)
	return len(path)
}

// isPointer tells a JSON pointer to a field, as validators print it, from the path of a file.
func isPointer(path, after string, last role) bool {
	return !strings.Contains(path, ".") && (hasAnyPrefix(strings.TrimLeft(after, `'"`), pointerComplaints) || last.is(schemaNaming))
}

var pointerComplaints = []string{" must ", " should ", " is required", " does not validate", ": expected ", ": got ", ": missing propert"}

// endpoint is the start of a request's path, up to the first segment that names a resource.
func endpoint(path string) string {
	length := 0
	for segment := range strings.SplitSeq(path[1:], "/") {
		isPrefix := segment == "api" || roleOf(segment).is(term)
		if !isPrefix && !consistsOf(segment, func(b byte) bool { return isLower(b) || b == '-' || b == '_' }) || looksRandom(segment) {
			break
		}
		length += 1 + len(segment)
		if !isPrefix {
			break
		}
	}
	return path[:min(length+1, len(path))]
}
