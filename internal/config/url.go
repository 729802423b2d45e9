package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// endpoint is a parsed URL. It is not parsed by net/url, which quotes the password in its errors
// and refuses the %, / and # that people paste into one.
type endpoint struct {
	scheme, user, password string
	hasUser, hasPassword   bool
	host, port             string
	path, query            string
	// options are what parseCluster read from the query.
	options urlOptions
}

var (
	defaultPorts = map[string]string{"amqp": "5672", "amqps": "5671", "http": "80", "https": "443"}
	hostForm     = regexp.MustCompile(`^(?:\[([0-9A-Fa-f:.]+)\]|([\pL\pN_.-]+))(?::([0-9]{1,5}))?$`)
	nextURL      = regexp.MustCompile(`(?i)\s*[,;]\s*((?:py)?amqps?://|rabbitmqs?://)`)
)

// splitURLs splits only at a comma, or Celery's semicolon, that a scheme follows, as a password may hold either.
func splitURLs(list string) []string {
	if urls := fromConnectionString(list); urls != nil {
		return urls
	}
	return strings.Split(nextURL.ReplaceAllString(strings.TrimSpace(list), "\x00$1"), "\x00")
}

// parseURL never quotes raw in an error.
func parseURL(raw string, schemes ...string) (endpoint, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(raw), "://")
	scheme = strings.ToLower(scheme)
	scheme = cmp.Or(schemeAliases[scheme], scheme)
	if !slices.Contains(schemes, scheme) {
		return endpoint{}, fmt.Errorf("it must start with %s://", strings.Join(schemes, ":// or "))
	}
	// Any @ might end the login. A wrong choice would send the password to the wrong host.
	var readings []endpoint
	for start := range len(rest) {
		if start == 0 || rest[start-1] == '@' {
			if e, ok := readFrom(rest, start); ok {
				e.scheme = scheme
				readings = append(readings, e)
			}
		}
	}
	if len(readings) == 0 {
		return endpoint{}, fmt.Errorf("it has no valid host and port: write it as %s://user:password@host:port", scheme)
	}
	if len(readings) > 1 {
		readings = slices.DeleteFunc(readings, func(e endpoint) bool { return !e.unmistakable() })
	}
	if len(readings) != 1 {
		return endpoint{}, errors.New("it is not clear where its host begins: in a password or a vhost, write @ as %40 and / as %2F")
	}
	return readings[0], nil
}

// readFrom reads what follows the scheme on the supposition that the host begins at start.
func readFrom(rest string, start int) (e endpoint, ok bool) {
	e.hasUser = start > 0
	if e.hasUser {
		e.user, e.password, e.hasPassword = strings.Cut(rest[:start-1], ":")
		if strings.Contains(e.user, "/") {
			return e, false
		}
		e.user, e.password = unescape(e.user), unescape(e.password)
	}
	address, query, _ := strings.Cut(rest[start:], "?")
	address, e.path, _ = strings.Cut(address, "/")
	e.query = query
	e.host, e.port, ok = splitHost(address)
	return e, ok
}

func splitHost(address string) (host, port string, ok bool) {
	parts := hostForm.FindStringSubmatch(address)
	if parts == nil {
		return "", "", false
	}
	_, err := strconv.ParseUint(cmp.Or(parts[3], "1"), 10, 16)
	return strings.ToLower(parts[1] + parts[2]), parts[3], err == nil
}

// unmistakable reports whether the host cannot plausibly be a piece of a password or a vhost.
func (e endpoint) unmistakable() bool {
	return e.hasUser && e.port != "" || e.host == "localhost" || net.ParseIP(e.host) != nil
}

// unescape takes text whose % begins no escape as it stands.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func (e endpoint) address() string {
	return net.JoinHostPort(e.host, cmp.Or(e.port, defaultPorts[e.scheme]))
}

func (e endpoint) vhost() string { return cmp.Or(unescape(e.path), "/") }

// public writes the URL without its password.
func (e endpoint) public() string {
	u := url.URL{Scheme: e.scheme, Host: strings.TrimSuffix(net.JoinHostPort(e.host, e.port), ":")}
	if e.hasUser {
		u.User = url.User(e.user)
	}
	return strings.TrimSuffix(u.String()+"/"+e.path, "/")
}

func publicURLs(list string) string {
	if list == "" || list == noManagement {
		return list
	}
	urls := splitURLs(list)
	for i, raw := range urls {
		urls[i] = "(not a valid URL)"
		if e, err := parseURL(raw, "amqp", "amqps", "http", "https"); err == nil {
			urls[i] = e.public()
		}
	}
	return strings.Join(urls, ", ")
}

// cluster is the nodes of one broker, which share a scheme, a login and a vhost.
type cluster []endpoint

func parseCluster(list string) (cluster, error) {
	var nodes cluster
	for _, raw := range splitURLs(list) {
		e, err := parseURL(raw, "amqp", "amqps")
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(strings.ToLower(e.path), "%2f/") {
			e.path = "" // Symfony writes the default vhost so, and then an exchange.
		}
		if err := e.readOptions(); err != nil {
			return nil, err
		}
		nodes = append(nodes, e)
		if first := nodes[0]; e.scheme != first.scheme || e.user != first.user || e.vhost() != first.vhost() ||
			e.hasPassword && e.password != first.password || e.options != (urlOptions{}) && e.options != first.options {
			return nil, errors.New("several URLs are the nodes of one cluster, so they must share a scheme, a login and a vhost, and the first gives the TLS options")
		}
	}
	return nodes, nil
}

// within reports whether every node is one of other's, reached as securely.
func (c cluster) within(other cluster) bool {
	for _, node := range c {
		if !slices.ContainsFunc(other, func(e endpoint) bool { return e.scheme == node.scheme && e.address() == node.address() }) {
			return false
		}
	}
	return true
}
