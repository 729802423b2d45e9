package management

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

// ErrSlashDecoded means that a proxy in front of the API turns %2F in a path into a slash. The API then answers for
// something else: /api/queues/%2F, the queues of the default vhost, becomes /api/queues/, those of every vhost.
var ErrSlashDecoded = errors.New("a proxy decodes %2F in its paths")

// slashCheck is what has been found out about one address.
type slashCheck struct {
	mu             wait.Mutex
	known, decodes bool
}

func hasSlash(path []string) bool {
	return slices.ContainsFunc(path, func(part string) bool { return strings.Contains(part, "/") })
}

// CheckSlashes returns an error with ErrSlashDecoded behind it if names with a slash cannot reach the API.
// Any request that has such a name makes this check by itself.
func (c *Client) CheckSlashes(ctx context.Context) error {
	return c.onAnyNode(func(node *Client) error { return node.checkSlashes(ctx) })
}

// checkSlashes asks once for /api/whoami%2F, which the broker serves only if it arrives as /api/whoami/.
func (c *Client) checkSlashes(ctx context.Context) error {
	check := &c.slashes
	check.mu.Lock()
	defer check.mu.Unlock()
	if !check.known {
		resp, err := c.do(ctx, http.MethodGet, nil, []string{"whoami/"}, nil)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		var user struct{ Name *string }
		_ = json.NewDecoder(io.LimitReader(resp.Body, maxRefusal)).Decode(&user) // Any other answer means that the path is intact.
		check.decodes = resp.StatusCode == http.StatusOK && user.Name != nil
		check.known = resp.StatusCode != http.StatusUnauthorized && resp.StatusCode < http.StatusInternalServerError
	}
	if !check.decodes {
		return nil
	}
	return remedy.Errorf("the management API at %s cannot be asked about a vhost or a queue with / in its name, as %w. "+
		"Have the proxy pass the path on as it came (in nginx, write proxy_pass without a trailing slash), or give the broker's own address as %s",
		c.config.URL, ErrSlashDecoded, remedy.ManagementURL)
}
