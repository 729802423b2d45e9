package alert

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/system/wait"
)

const (
	requestTimeout = 10 * time.Second
	// The waits between tries double from a second up to longestWait, which comes to about half an hour.
	mostTries   = 12
	longestWait = 10 * time.Minute
	// stopGrace lets a request that is on its way be answered, so that a restart does not send it again.
	stopGrace    = 2 * time.Second
	pollInterval = 100 * time.Millisecond
)

// newClient follows no redirect, which would turn the POST into a GET and report success.
func newClient() *http.Client {
	return &http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Deliver sends alerts as they fall due, until ctx ends. Each receiver has a goroutine of its own, so
// one that hangs holds up no other.
func (o *Outbox) Deliver(ctx context.Context) {
	var senders sync.WaitGroup
	defer senders.Wait()
	for {
		for _, receiver := range o.takeIdleReceivers() {
			senders.Go(func() { o.serve(ctx, receiver) })
		}
		if wait.For(ctx, pollInterval) != nil {
			return
		}
	}
}

// AwaitSent waits until no alert for these receivers is left, or ctx ends, and returns how many are left.
func (o *Outbox) AwaitSent(ctx context.Context) int {
	for o.Unsent() > 0 && wait.For(ctx, pollInterval/5) == nil {
	}
	return o.Unsent()
}

// Unsent counts the alerts that wait for one of the receivers.
func (o *Outbox) Unsent() (n int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.known.Unsent {
		if o.urls[p.Receiver] != "" {
			n++
		}
	}
	return n
}

// takeIdleReceivers returns those that have an alert due and nobody at work for them.
func (o *Outbox) takeIdleReceivers() (receivers []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.known.Unsent {
		if o.urls[p.Receiver] != "" && !o.sending[p.Receiver] && p.isDue() {
			o.sending[p.Receiver] = true
			receivers = append(receivers, p.Receiver)
		}
	}
	return receivers
}

// isDue also holds for a time so far ahead that the clock must have been set back.
func (p pendingAlert) isDue() bool {
	left := time.Until(p.Next)
	return left <= 0 || left > longestWait
}

func (o *Outbox) serve(ctx context.Context, receiver string) {
	defer func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.sending, receiver)
	}()
	for ctx.Err() == nil {
		p, url, err := o.claim(receiver)
		if p != nil && err == nil {
			err = o.record(*p, o.post(ctx, url, p.Alert))
		}
		if err != nil {
			o.log.Error("alerts wait, as their delivery cannot be recorded", "error", err.Error())
			_ = wait.For(ctx, time.Minute)
		}
		if p == nil || err != nil {
			return
		}
	}
}

// claim returns a receiver's first alert that is due, or nil. It puts the next try off until this one
// must be over, so that another watcher on this machine leaves the alert alone.
func (o *Outbox) claim(receiver string) (claimed *pendingAlert, url string, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	isNext := func(p pendingAlert) bool { return p.Receiver == receiver && p.isDue() }
	url = o.urls[receiver]
	if url == "" || !slices.ContainsFunc(o.known.Unsent, isNext) {
		return nil, "", nil
	}
	err = o.update(func(l *outboxFile) {
		if i := slices.IndexFunc(l.Unsent, isNext); i >= 0 {
			l.Unsent[i].Tries++
			l.Unsent[i].Next = time.Now().Add(requestTimeout + stopGrace)
			claimed = new(l.Unsent[i])
		}
	})
	return claimed, url, err
}

// record notes how a try has ended. If the file cannot be written now, the next commit writes it.
func (o *Outbox) record(p pendingAlert, failure error) error {
	log := o.log.With("event", p.Alert.Event, "queue", p.Alert.Queue, "receiver", p.Receiver, "tries", p.Tries)
	outcome := Sent
	switch {
	case failure == nil:
		log.Info("alert sent")
	case p.Tries < mostTries:
		outcome = Failed
		log.Warn("an alert was not delivered, and will be tried again", "error", failure.Error())
	default:
		outcome = Dropped
		log.Error("an alert is given up", "error", failure.Error())
	}
	o.count(outcome)

	next := time.Now().Add(min(time.Second<<min(p.Tries-1, mostTries), longestWait))
	o.mu.Lock()
	defer o.mu.Unlock()
	o.change(func(l *outboxFile) {
		switch i := slices.IndexFunc(l.Unsent, func(other pendingAlert) bool { return other.Alert.ID == p.Alert.ID }); {
		case i < 0:
		case outcome == Failed:
			l.Unsent[i].Next = next
		default:
			l.Unsent = slices.Delete(l.Unsent, i, i+1)
		}
	})
	return o.update(func(*outboxFile) {})
}

// post returns errors in words of its own, since those of net/http quote the URL.
func (o *Outbox) post(stop context.Context, url string, a Alert) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	defer cancel()
	defer context.AfterFunc(stop, func() { time.AfterFunc(stopGrace, cancel) })()

	body, err := json.Marshal(plainAlert{Alert: a})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return errors.New("the webhook's URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "acemq-tui")
	response, err := o.client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the receiver answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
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
