package management

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// ErrNotFound matches the broker's own word that a queue, exchange or vhost does not exist. A 404
// that comes of a wrong URL does not match.
var ErrNotFound = errors.New("not found")

// ErrUnreachable means that the API gave no answer at all.
var ErrUnreachable = errors.New("cannot reach the management API")

// StatusError is an answer other than success.
type StatusError struct {
	Status int
	// Reason is the broker's wording, and empty if the answer was not the broker's.
	Reason string

	text   string
	alarms []Alarm
}

func (e *StatusError) Error() string { return e.text }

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
		e.text = fmt.Sprintf("%s refused user %q (%d %q): check the password, and that the user has the management tag and access to vhost %q",
			api, c.config.User, e.Status, e.Reason, c.config.Vhost)
	case e.Is(ErrNotFound):
		e.text = fmt.Sprintf("%s has no %q", api, what)
	case e.Status == http.StatusNotFound && hasSlash(path):
		e.text = fmt.Sprintf("%s does not serve %q (404): check the path prefix in --management-url, and that no proxy refuses %%2F in a path, as Apache does by default", api, what)
	case e.Status == http.StatusNotFound:
		e.text = fmt.Sprintf("%s does not serve %q (404): check the path prefix in --management-url", api, what)
	case e.Status < http.StatusBadRequest && resp.Header.Get("Location") != "":
		e.text = fmt.Sprintf("%s redirects elsewhere (%d), where the login is not sent: give the final address as --management-url", api, e.Status)
	default:
		e.text = fmt.Sprintf("%s answered %d %q for %q", api, e.Status, e.Reason, what)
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
	return fmt.Errorf("%w at %s (%w): check --management-url", ErrUnreachable, c.config.URL, err)
}
