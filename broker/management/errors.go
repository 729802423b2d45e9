package management

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/acemq/acemq-tui/internal/remedy"
)

// ErrNotFound matches the broker's own word that a queue, exchange or vhost does not exist. A 404
// that comes of a wrong URL does not match.
var ErrNotFound = errors.New("not found")

// ErrOff is the error of every request of a nil Client.
var ErrOff = remedy.Errorf("the management API is switched off (%s turns it on)", remedy.ManagementURL)

// ErrUnreachable means that the API gave no answer at all.
var ErrUnreachable = errors.New("cannot reach the management API")

// StatusError is an answer other than success.
type StatusError struct {
	Status int
	// Reason is the broker's wording, and empty if the answer was not the broker's.
	Reason string

	why    remedy.Sentence
	alarms []Alarm
}

func (e *StatusError) Error() string { return e.why.Text }

// Sentence has the error's remedies.
func (e *StatusError) Sentence() remedy.Sentence { return e.why }

// Is matches ErrNotFound.
func (e *StatusError) Is(target error) bool {
	return target == ErrNotFound && e.Status == http.StatusNotFound && e.Reason != ""
}

func (c *Client) refusal(ctx context.Context, resp *http.Response, path []string) error {
	var answer struct {
		Reason string
		Alarms []Alarm
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxRefusal)).Decode(&answer) // A proxy answers in HTML.
	e := &StatusError{Status: resp.StatusCode, Reason: answer.Reason, alarms: answer.Alarms}
	api, what := "the management API at "+c.config.URL, strings.Join(path, "/")
	// The broker words a wrong path prefix as it does a missing queue.
	if e.Is(ErrNotFound) && !c.proven.Load() {
		if what == "whoami" {
			e.Reason, what = "", "/api"
		} else if err := c.Get(ctx, new(struct{}), nil, "whoami"); err != nil {
			return err
		}
	}
	switch {
	case e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden:
		e.why = remedy.Say("%s refused user %q (%d %q): check the password, and that the user has the management tag and access to vhost %q",
			api, c.config.User, e.Status, e.Reason, c.config.Vhost)
	case e.Is(ErrNotFound):
		e.why = remedy.Say("%s has no %q", api, what)
	case e.Status == http.StatusNotFound && hasSlash(path):
		e.why = remedy.Say("%s does not serve %q (404): check the path prefix in %s, and that no proxy refuses %%2F in a path, as Apache does by default", api, what, remedy.ManagementURL)
	case e.Status == http.StatusNotFound:
		e.why = remedy.Say("%s does not serve %q (404): check the path prefix in %s", api, what, remedy.ManagementURL)
	case e.Status < http.StatusBadRequest && resp.Header.Get("Location") != "":
		e.why = remedy.Say("%s redirects elsewhere (%d), where the login is not sent: give the final address as %s", api, e.Status, remedy.ManagementURL)
	default:
		e.why = remedy.Say("%s answered %d %q for %q", api, e.Status, e.Reason, what)
	}
	return e
}

func (c *Client) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return remedy.Errorf("%w at %s (%w): check %s", ErrUnreachable, c.config.URL, err, remedy.ManagementURL)
}
