package management

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// URL is the address that answered last, or Config.URL while none has.
func (c *Client) URL() string { return c.nodes[c.node.Load()].config.URL }

// identify checks, without the login, that a guessed address has RabbitMQ's API. Port 443 of the
// broker's host may well belong to another program, which must not be given the password.
func (c *Client) identify(ctx context.Context) error {
	if !c.guessed || c.proven.Load() {
		return nil
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.config.URL+"/api/whoami", nil)
	if err != nil {
		return c.unreachable(ctx, err)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return c.unreachable(ctx, err)
	}
	defer resp.Body.Close()
	challenge := resp.Header.Get("WWW-Authenticate")
	if resp.StatusCode != http.StatusUnauthorized || !strings.Contains(challenge, `realm="RabbitMQ Management"`) {
		return fmt.Errorf("%w at %s: another program answers there", ErrUnreachable, c.config.URL)
	}
	c.proven.Store(true)
	return nil
}
