package config

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/remedy"
)

// A URL is often copied from a service's configuration, with the options of that service's client.
// Most are tuning, and are passed over. One that says whom to trust, who we are or where the broker
// is must not be: it is honoured, or refused by name.

// urlOptions are the options that are honoured.
type urlOptions struct {
	caFile, certFile, keyFile, serverName string
	external                              bool
	// verifies is the name of an option that asks for the broker to be verified, and trusts that of one
	// that asks for it not to be.
	verifies, trusts string
}

// readOptions reads the query of a broker's URL. No error quotes a value, which may be a secret.
func (e *endpoint) readOptions() error {
	hasMechanism := false
	for _, option := range strings.FieldsFunc(e.query, func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, hasValue := strings.Cut(option, "=")
		name, value = unescape(name), unescape(value)
		key := optionKey(name)
		if slices.Contains(mechanismOptions, key) {
			if hasMechanism {
				continue // A client tries them in order.
			}
			hasMechanism = true
		}
		switch problem := e.readOption(key, name, value); {
		case problem == "":
		case hasValue || slices.Contains(tlsSwitches, key):
			return fmt.Errorf("its option %q %s", name, problem)
		default: // It may be the end of a password.
			return fmt.Errorf("an option that has no value %s", problem)
		}
	}
	return nil
}

// optionKey makes the clients' spellings alike: ssl_ca_certs, sslCaCerts, queues[name][flags].
func optionKey(name string) string {
	name, _, _ = strings.Cut(strings.ToLower(strings.TrimSpace(name)), "[")
	return strings.NewReplacer("_", "", "-", "", ".", "").Replace(name)
}

var (
	tlsSwitches      = []string{"ssl", "tls", "usessl", "usetls", "sslon", "sslenabled", "secure"}
	mechanismOptions = []string{"authmechanism", "saslmethod", "saslmechanism", "loginmethod", "auth"}
	// symfonyOptions show that the path is Symfony's /vhost/exchange.
	symfonyOptions = []string{"autosetup", "queues", "exchange", "delay"}
	// sensitive are the parts of a name that keep an unknown option from being passed over.
	sensitive = []string{
		"ssl", "tls", "cert", "capath", "cadata", "verif", "cipher", "secur", "trust", "unauthorized", "crl", "sni", "pfx", "keystore", "privatekey",
		"auth", "sasl", "login", "user", "passw", "passphrase", "pwd", "secret", "token", "credential", "apikey", "proxy",
	}
)

// readOption takes in one option, or says why it cannot.
func (e *endpoint) readOption(key, name, value string) (problem string) {
	o := &e.options
	secure := e.scheme == "amqps"
	word := strings.ToLower(value)
	const needsTLS = "is for TLS, which this URL does not use: begin it with amqps://"
	switch {
	case slices.Contains(tlsSwitches, key):
		if isOff(word) == secure {
			return "contradicts the scheme: write amqps:// for TLS or amqp:// for none, and leave the option out"
		}
		return ""
	case slices.Contains(mechanismOptions, key):
		o.external = word == "external" || key == "saslmethod" && word == "1"
		if o.external && !secure {
			return needsTLS
		} else if !o.external && !slices.Contains([]string{"plain", "amqplain", "0"}, word) {
			return "names a way to log in that is not supported: only PLAIN and EXTERNAL are"
		}
		return ""
	case slices.Contains(symfonyOptions, key):
		e.path, _, _ = strings.Cut(e.path, "/")
		return ""
	}

	var setting *string
	switch strings.TrimPrefix(strings.TrimPrefix(key, "ssl"), "tls") {
	case "cacertfile", "cacert", "cacerts", "cafile", "ca":
		setting = &o.caFile
	case "certfile", "cert":
		setting = &o.certFile
	case "keyfile", "key":
		setting = &o.keyFile
	case "servernameindication", "servername", "serverhostname":
		setting = &o.serverName
		if word == "disable" {
			setting, value = &o.trusts, name
		}
	case "verify", "verifypeer", "certreqs", "checkhostname", "rejectunauthorized":
		setting, value = &o.verifies, name
		if isOff(word) {
			setting = &o.trusts
		}
	case "noverifyssl", "insecure", "insecureskipverify", "skipverify":
		setting, value = &o.trusts, name
		if isOff(word) {
			setting = &o.verifies
		}
	case "vhost", "virtualhost":
		e.path = url.PathEscape(value)
		return ""
	case "failifnopeercert": // It means something only to a server.
		return ""
	case "host", "hostname", "port", "user", "username", "login", "pass", "password":
		return "is not read: write the login and the address in the URL itself, as " + e.scheme + "://user:password@host:port/vhost. A client key must not be encrypted"
	default:
		if !isSensitive(key) || key == "ssloptions" && word == "none" {
			return ""
		}
		return remedy.Say("bears on security and is not supported: leave it out, and set TLS with %s, %s and %s, or in a profile", remedy.CAFile, remedy.CertFile, remedy.KeyFile).Text
	}
	if secure {
		*setting = value
	} else if setting != &o.trusts {
		return needsTLS
	}
	return ""
}

func isSensitive(key string) bool {
	return key == "depth" || slices.ContainsFunc(sensitive, func(part string) bool { return strings.Contains(key, part) })
}

func isOff(word string) bool {
	return slices.Contains([]string{"0", "false", "no", "off", "none", "verify_none", "cert_none"}, word)
}

// applyTo lets the options win over a profile's keys. A relative path starts where resolve says.
// They can make the checks stricter, but only a profile turns them off.
func (o urlOptions) applyTo(p *Profile, resolve func(path string) string) error {
	for setting, path := range map[*string]string{&p.CAFile: o.caFile, &p.CertFile: o.certFile, &p.KeyFile: o.keyFile} {
		if path != "" {
			*setting = resolve(path)
		}
	}
	if o.serverName != "" {
		p.ServerName = o.serverName
	}
	p.ExternalAuth = p.ExternalAuth || o.external
	switch {
	case o.trusts != "" && !p.InsecureSkipVerify:
		return remedy.Errorf("its option %q turns off a check of the broker's certificate: leave it out and give %s or %s, "+
			"or set insecure_skip_verify in a profile", o.trusts, remedy.CAFile, remedy.ServerName)
	case o.verifies != "", o.caFile != "" && o.trusts == "":
		p.InsecureSkipVerify = false
	}
	return nil
}

// fromWorkingDirectory makes a path absolute, so that it is not taken to start at the file's directory.
func fromWorkingDirectory(path string) string {
	if absolute, err := filepath.Abs(path); err == nil && !strings.HasPrefix(path, "~/") {
		return absolute
	}
	return path
}

// query writes the options that a command needs to connect in the same way.
func (o urlOptions) query() string {
	values := url.Values{}
	for name, value := range map[string]string{"cacertfile": o.caFile, "certfile": o.certFile, "keyfile": o.keyFile, "server_name_indication": o.serverName} {
		if value != "" {
			values.Set(name, value)
		}
	}
	if o.external {
		values.Set("auth_mechanism", "external")
	}
	if o.verifies != "" {
		values.Set("verify", "verify_peer")
	}
	return strings.ReplaceAll(values.Encode(), "+", "%20")
}
