// Package management speaks to RabbitMQ's management HTTP API. Only SetPolicy changes anything; the
// rest sends GET requests.
package management

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/acemq/acemq-tui/internal/remedy"
)

const (
	tlsTimeout     = 5 * time.Second
	requestTimeout = 30 * time.Second
	maxRedirects   = 5
	maxAnswer      = 512 << 20
	maxRefusal     = 64 << 10
)

// Config says where the API is and how to log in.
type Config struct {
	// Dial opens the connections.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// URL holds no login, and may end in a path prefix. Without a User, the password is sent as a
	// bearer token.
	URL, User, Vhost string
	// Spares are the same API on a cluster's other nodes, for when URL does not answer.
	Spares []string
	// Guess is where the API may be if none of those answers. It is sent the login only once it has
	// introduced itself as RabbitMQ's API.
	Guess string
	// Password is called for each request.
	Password func(context.Context) (string, error)
	TLS      *tls.Config
	// ReadOnly makes SetPolicy fail.
	ReadOnly bool
}

// Client is safe for concurrent use. A nil Client stands for an API that the settings rule out.
type Client struct {
	config Config
	http   *http.Client
	// proven is whether the URL has answered anything, and so has the right path prefix.
	proven  atomic.Bool
	guessed bool
	slashes slashCheck
	// nodes are this client, one for each spare and one for the guess. The one at index node answered last.
	nodes []*Client
	node  atomic.Int32
}

// New returns a client without contacting the broker.
func New(config Config) *Client {
	config.URL = strings.TrimRight(config.URL, "/")
	c := &Client{config: config, http: &http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: stayOnHost,
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         config.Dial,
			TLSClientConfig:     config.TLS.Clone(),
			TLSHandshakeTimeout: tlsTimeout,
			MaxIdleConnsPerHost: 64,
			IdleConnTimeout:     4 * time.Second, // The broker hangs up on an idle connection after five.
		},
	}}
	c.nodes = []*Client{c}
	for _, spare := range config.Spares {
		c.nodes = append(c.nodes, New(config.at(spare)))
	}
	if config.Guess != "" {
		guess := New(config.at(config.Guess))
		guess.guessed = true
		c.nodes = append(c.nodes, guess)
	}
	return c
}

// at returns the same settings for one address alone.
func (c Config) at(address string) Config {
	c.URL, c.Spares, c.Guess = address, nil, ""
	return c
}

// stayOnHost keeps the login from following a redirect to another host, or out of TLS.
func stayOnHost(req *http.Request, via []*http.Request) error {
	if first := via[0].URL; req.URL.Host != first.Host || req.URL.Scheme != first.Scheme || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// Vhost is the vhost that the client was made for.
func (c *Client) Vhost() string {
	if c == nil {
		return ""
	}
	return c.config.Vhost
}

// Vhosts lists, in order, the vhosts that the user may see.
func (c *Client) Vhosts(ctx context.Context) ([]string, error) {
	var vhosts []struct{ Name string }
	if err := c.Get(ctx, &vhosts, url.Values{"columns": {"name"}, "disable_stats": {"true"}}, "vhosts"); err != nil {
		return nil, err
	}
	names := make([]string, len(vhosts))
	for i, vhost := range vhosts {
		names[i] = vhost.Name
	}
	slices.Sort(names)
	return names, nil
}

// Alarm is a resource, such as "memory" or "disk", that a node has run short of.
type Alarm struct{ Node, Resource string }

// Alarms lists the cluster's alarms. While there is one, the broker blocks every publisher.
func (c *Client) Alarms(ctx context.Context) ([]Alarm, error) {
	err := c.Get(ctx, new(struct{}), nil, "health", "checks", "alarms")
	// A proxy's 503 names no alarm.
	if e, ok := errors.AsType[*StatusError](err); ok && e.Status == http.StatusServiceUnavailable && len(e.alarms) > 0 {
		return e.alarms, nil
	}
	return nil, err
}

// Get decodes the JSON at a path below /api/ into result. Each part of the path is escaped.
// Whatever the API answers other than success is a *StatusError.
func (c *Client) Get(ctx context.Context, result any, query url.Values, path ...string) error {
	return c.onAnyNode(func(node *Client) (err error) {
		// A guard that has no answer must do with less. So one connection that a proxy has cut is no reason to give up.
		for range mostTries {
			if err = node.get(ctx, result, query, path); !node.proven.Load() || !wasCut(err) {
				break
			}
		}
		return err
	})
}

const mostTries = 3

// wasCut reports whether a request got its connection, and lost it at once.
func wasCut(err error) bool {
	if failure, isNet := errors.AsType[net.Error](err); isNet && failure.Timeout() {
		return false
	}
	op, isOp := errors.AsType[*net.OpError](err)
	return errors.Is(err, ErrUnreachable) && (!isOp || op.Op != "dial")
}

// SetPolicy creates or replaces one of the vhost's policies. policy is the API's JSON form of it.
func (c *Client) SetPolicy(ctx context.Context, name string, policy json.RawMessage) error {
	if c != nil && c.config.ReadOnly {
		return errors.New("read-only mode allows no change of a policy")
	}
	return c.onAnyNode(func(node *Client) error {
		resp, err := node.send(ctx, http.MethodPut, nil, []string{"policies", c.config.Vhost, name}, policy)
		if err != nil {
			return err
		}
		return resp.Body.Close()
	})
}

// onAnyNode tries each node until one answers. If none does, the error is that of the configured URL.
func (c *Client) onAnyNode(request func(node *Client) error) (failure error) {
	if c == nil {
		return ErrOff
	}
	first := int(c.node.Load())
	for i := range c.nodes {
		node := (first + i) % len(c.nodes)
		err := request(c.nodes[node])
		if !errors.Is(err, ErrUnreachable) {
			c.node.Store(int32(node))
			return err
		}
		if node == 0 {
			failure = err
		}
	}
	return failure
}

// do returns whatever the API answers.
func (c *Client) do(ctx context.Context, method string, query url.Values, path []string, body []byte) (*http.Response, error) {
	if err := c.identify(ctx); err != nil {
		return nil, err
	}
	req, err := c.request(ctx, method, query, path, body)
	if err != nil {
		return nil, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, c.unreachable(ctx, err)
	}
	return resp, nil
}

// send returns the answer only if it is a success, and is about what was asked.
func (c *Client) send(ctx context.Context, method string, query url.Values, path []string, body []byte) (*http.Response, error) {
	if hasSlash(path) {
		if err := c.checkSlashes(ctx); err != nil {
			return nil, err
		}
	}
	resp, err := c.do(ctx, method, query, path, body)
	if err != nil {
		return nil, err
	}
	// A redirect can turn a change into a GET, whose success would say nothing.
	if resp.StatusCode >= http.StatusMultipleChoices || resp.Request.Method != method {
		defer resp.Body.Close()
		return nil, c.refusal(ctx, resp, path)
	}
	c.proven.Store(true)
	return resp, nil
}

func (c *Client) get(ctx context.Context, result any, query url.Values, path []string) error {
	resp, err := c.send(ctx, http.MethodGet, query, path, nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return c.unreachable(ctx, err)
	}
	if err := json.Unmarshal(answer, result); err != nil {
		return remedy.Errorf("%s does not answer as RabbitMQ's management API does (%w): check %s", c.config.URL, err, remedy.ManagementURL)
	}
	return nil
}

func (c *Client) request(ctx context.Context, method string, query url.Values, path []string, body []byte) (*http.Request, error) {
	address := c.config.URL + "/api"
	for _, part := range path {
		address += "/" + url.PathEscape(part)
	}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the management URL is not valid: write it as http://host:15672")
	}
	req.URL.RawQuery = query.Encode()
	password, err := c.config.Password(ctx)
	if err != nil {
		return nil, err
	}
	if c.config.User == "" {
		req.Header.Set("Authorization", "Bearer "+password)
	} else {
		req.SetBasicAuth(c.config.User, password)
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	req.Header.Set("User-Agent", "acemq-tui")
	return req, nil
}
