package alert

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

const (
	requestTimeout = 10 * time.Second
	// stopGrace lets a request that is on its way be answered, so that a restart does not send it again.
	stopGrace = 2 * time.Second
	// longestWait is the most that a receiver can ask for.
	longestWait = 24 * time.Hour
)

// newClient follows no redirect, which would turn the POST into a GET and report success.
func newClient() *http.Client {
	return &http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// request is a message on its way.
type request struct {
	message
	to       Receiver
	schedule Schedule
}

func (r request) body() ([]byte, error) {
	switch r.to.Format {
	case Teams:
		return json.Marshal(forTeams(r.message))
	case Discord:
		return json.Marshal(forDiscord(r.message))
	case Alertmanager:
		return json.Marshal(forAlertmanager(r.message, r.schedule, time.Now()))
	default:
		return json.Marshal(forSlack(r.message))
	}
}

// statusError is an answer other than success.
type statusError int

func (status statusError) blamesMessage() bool {
	return status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity
}

func (status statusError) Error() string {
	answer := fmt.Sprintf("the receiver answered %d %s", int(status), http.StatusText(int(status)))
	if status.blamesMessage() {
		answer += "; check the alert's format"
	}
	return answer
}

// teamsFailure is how a connector of Teams reports a failure, in the body of a 200.
var teamsFailure = regexp.MustCompile(`Teams endpoint returned HTTP error (\d{3})`)

// post returns how long the receiver asks to be left alone, and errors in words of its own, since those of net/http
// quote the URL.
func (o *Outbox) post(stop context.Context, r request) (asked time.Duration, _ error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	defer cancel()
	defer context.AfterFunc(stop, func() { time.AfterFunc(stopGrace, cancel) })()

	body, err := r.body()
	if err != nil {
		return 0, err
	}
	call, err := http.NewRequestWithContext(ctx, http.MethodPost, r.to.endpoint(), bytes.NewReader(body))
	if err != nil {
		return 0, errors.New("the webhook's URL is not valid")
	}
	call.Header.Set("Content-Type", "application/json")
	call.Header.Set("User-Agent", "acemq-tui")
	response, err := o.client.Do(call)
	if err != nil {
		return 0, withoutURL(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 4096)) // Without it, the status decides.
	status := response.StatusCode
	if found := teamsFailure.FindSubmatch(answer); found != nil {
		status, _ = strconv.Atoi(string(found[1]))
	}
	if status >= http.StatusMultipleChoices {
		err = statusError(status)
	}
	return waitAskedFor(response.Header, answer), err
}

// waitAskedFor reads Retry-After, and the two other ways in which Discord says the same.
func waitAskedFor(header http.Header, body []byte) time.Duration {
	var discord struct {
		RetryAfter json.Number `json:"retry_after"`
	}
	_ = json.Unmarshal(body, &discord) // Most answers have none.
	waits := []string{header.Get("Retry-After"), discord.RetryAfter.String()}
	if header.Get("X-RateLimit-Remaining") == "0" {
		waits = append(waits, header.Get("X-RateLimit-Reset-After"))
	}
	for _, written := range waits {
		if date, err := http.ParseTime(written); err == nil {
			return min(time.Until(date), longestWait)
		}
		if seconds, err := strconv.ParseFloat(written, 64); err == nil && seconds > 0 {
			return time.Duration(min(seconds, longestWait.Seconds()) * float64(time.Second))
		}
	}
	return 0
}

func withoutURL(err error) error {
	var name *net.DNSError
	var certificate *tls.CertificateVerificationError
	var network net.Error
	switch {
	case errors.As(err, &name):
		return errors.New("the receiver's host name was not found")
	case errors.As(err, &certificate):
		return errors.New("the receiver's certificate is not trusted, or is not for its name; SSL_CERT_FILE can name a private authority")
	case errors.Is(err, context.Canceled), errors.As(err, &network) && network.Timeout():
		return errors.New("the receiver did not answer in time")
	}
	return errors.New("the connection to the receiver failed")
}
