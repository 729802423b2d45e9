package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/acemq/acemq-tui/internal/remedy"
)

const (
	defaultURL   = "amqp://localhost"
	guest        = "guest"
	noManagement = "none"
)

// connect fills in the addresses and the logins, and returns what applies of the profile.
func (s *Settings) connect(o Overrides, p Profile) (Profile, error) {
	home, err := parseCluster(cmp.Or(p.URL, defaultURL))
	if err != nil {
		return p, fmt.Errorf("the url of profile %q is not valid: %w", s.Profile, err)
	}
	nodes := home
	given := cmp.Or(strings.Join(o.URLs, ","), o.env("ACEMQ_URL"))
	if given != "" {
		if nodes, err = parseCluster(given); err != nil {
			return p, remedy.Errorf("the broker's URL (%s or ACEMQ_URL) is not valid: %w", remedy.URL, err)
		}
		if p.URL != "" && !nodes.within(home) {
			p, home = p.elsewhere(), cluster{{}}
		}
	}
	if err := home[0].options.applyTo(&p, o.Env.locate); err != nil {
		return p, fmt.Errorf("the url of profile %q cannot be used: %w", s.Profile, err)
	}
	if given != "" {
		s.urlQuery = nodes[0].options.query()
		if err := nodes[0].options.applyTo(&p, fromWorkingDirectory); err != nil {
			return p, remedy.Errorf("the broker's URL (%s or ACEMQ_URL) cannot be used: %w", remedy.URL, err)
		}
	}
	for _, node := range nodes {
		s.Addresses = append(s.Addresses, node.address())
	}
	s.Vhost = nodes[0].vhost()
	s.Secure = nodes[0].scheme == "amqps"
	s.External = p.ExternalAuth
	if s.External && !s.Secure {
		return p, fmt.Errorf("profile %q has external_auth, which needs an amqps:// URL", s.Profile)
	}
	s.logIn(o, p, nodes[0], home[0])
	if s.TLS, err = loadTLS(o, p); err != nil {
		return p, err
	}
	if err := s.findManagement(o, p, nodes[0].host); err != nil {
		return p, fmt.Errorf("the management URL is not valid: %w", err)
	}
	return p, s.findStreams(o, p, nodes[0].host)
}

// logIn settles the user and the password for node. The profile's own URL is home.
func (s *Settings) logIn(o Overrides, p Profile, node, home endpoint) {
	switch {
	case node.hasUser:
		s.User = node.user
	case home.hasUser:
		s.User = home.user
	case !s.External:
		s.User = guest
	}
	profilesUser := !home.hasUser || home.user == s.User
	switch variable := o.env("ACEMQ_PASSWORD"); {
	case s.External:
		s.password = known("")
	case node.hasPassword:
		s.password = known(node.password)
	case variable != "":
		s.password = known(variable)
	case profilesUser && home.hasPassword:
		s.password = known(home.password)
	case profilesUser && p.password().set():
		s.password = p.password().secret(o.Env)
	case s.User == guest:
		s.password = known(guest)
	default:
		s.password = missing(fmt.Sprintf("user %q has no password: set ACEMQ_PASSWORD, or password_env, password_file or password_command in a profile", s.User))
	}
}

func (s *Settings) findManagement(o Overrides, p Profile, host string) error {
	usual := "http://" + net.JoinHostPort(host, "15672")
	if s.Secure {
		usual = "https://" + net.JoinHostPort(host, "15671")
	}
	own := cmp.Or(p.ManagementURL, usual)
	configured := cmp.Or(o.ManagementURL, o.env("ACEMQ_MANAGEMENT_URL"), p.ManagementURL)
	given := cmp.Or(configured, usual)
	s.ManagementUser, s.managementPassword = s.User, s.password
	if given == noManagement {
		return nil
	}
	e, err := parseURL(given, "http", "https")
	if err != nil {
		return err
	}
	if e.hasUser {
		s.ManagementUser = e.user
	}
	switch {
	case e.hasPassword:
		s.managementPassword = known(e.password)
	case p.managementPassword().set() && publicURLs(given) == publicURLs(own):
		s.managementPassword = p.managementPassword().secret(o.Env)
	case s.ManagementUser != s.User || s.External:
		s.managementPassword = missing("the management API needs a user and a password of its own: put the user in its URL, " +
			"and set management_password_env, management_password_file or management_password_command in a profile")
	}
	// People paste the address of a page of the management UI, or of the API itself.
	prefix, _, _ := strings.Cut("/"+e.path, "#")
	e.path = strings.Trim(strings.TrimSuffix(strings.TrimRight(prefix, "/"), "/api"), "/")
	e.hasUser = false
	s.ManagementURL = e.public()
	if configured == "" && s.Secure && !s.TLS.InsecureSkipVerify {
		s.ManagementGuess = endpoint{scheme: "https", host: host}.public()
	}
	return nil
}

func (s *Settings) findStreams(o Overrides, p Profile, host string) error {
	usual, port := "5552", ""
	if s.Secure {
		usual = "5551"
	}
	if given := cmp.Or(o.StreamAddress, o.env("ACEMQ_STREAM_ADDRESS"), p.StreamAddress); given != "" {
		var ok bool
		if host, port, ok = splitHost(strings.TrimSpace(given)); !ok {
			return errors.New("the stream address is not valid: write it as host:port, with no scheme and no login")
		}
	}
	s.StreamAddress = net.JoinHostPort(host, cmp.Or(port, usual))
	return nil
}
