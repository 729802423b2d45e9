package alert

import (
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/system/statefile"
)

const (
	// forgetAfter is how long a condition is remembered after it was last raised.
	forgetAfter = 30 * 24 * time.Hour
	// refreshAfter spares a write for each time that a standing condition is raised again.
	refreshAfter = 24 * time.Hour
	mostRaised   = 20_000
	// mostUnsent is for each receiver. An alert that finds no room is not taken to have been raised.
	mostUnsent   = 200
	lockPatience = 5 * time.Second
)

// Condition is something that one receiver is to hear of once, until it has been cleared.
type Condition struct {
	Receiver string
	// Subject says what it is. It is stored, so it has no text of a message.
	Subject string
}

func (c Condition) key() string { return c.Receiver + " " + c.Subject }

// outboxFile is the file that a machine's watchers share. It has no webhook's URL.
type outboxFile struct {
	// Raised has when each standing condition was last raised.
	Raised map[string]time.Time `json:"raised"`
	Unsent []pendingAlert       `json:"unsent"`
}

// pendingAlert is an alert on its way to a receiver.
type pendingAlert struct {
	Receiver string    `json:"receiver"`
	Alert    Alert     `json:"alert"`
	Tries    int       `json:"tries"`
	Next     time.Time `json:"next"`
}

// Delivery is how a try at sending an alert ended.
type Delivery string

// The outcomes. An alert is Dropped when its last try has failed.
const (
	Sent    Delivery = "sent"
	Failed  Delivery = "failed"
	Dropped Delivery = "dropped"
)

// Outbox is safe for concurrent use.
type Outbox struct {
	file   statefile.File[outboxFile]
	log    *slog.Logger
	count  func(Delivery)
	client *http.Client

	mu   sync.Mutex
	urls map[string]string
	// known is the file as it was last read, with the changes made to it.
	known outboxFile
	// changes are yet to be committed.
	changes []func(*outboxFile)
	// sending has the receivers that a goroutine is at work for.
	sending map[string]bool
}

// Open reads what earlier watchers left in a state folder. count hears of each try at a delivery.
func Open(d disk.Disk, stateDir string, log *slog.Logger, count func(Delivery)) *Outbox {
	o := &Outbox{
		file: statefile.File[outboxFile]{Disk: d, Path: filepath.Join(stateDir, "alerts", "alerts.json")},
		log:  log, count: count, client: newClient(), sending: map[string]bool{},
	}
	o.known, _ = o.read() // The first commit meets the same error, and returns it.
	return o
}

// SetReceivers gives the URL of each receiver.
func (o *Outbox) SetReceivers(urls map[string]string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.urls = urls
}

// Stands reports whether a condition has been raised, and not cleared since.
func (o *Outbox) Stands(c Condition) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, stands := o.known.Raised[c.key()]
	return stands
}

// Raise has an alert sent after the next Commit, unless its condition stands already. A nil alert only
// notes that the condition stands, for one that another alert has told of.
func (o *Outbox) Raise(c Condition, a *Alert) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	last, stands := o.known.Raised[c.key()]
	if stands && now.Sub(last) < refreshAfter || !stands && !o.known.hasRoom(c.Receiver) {
		return
	}
	o.change(func(l *outboxFile) {
		if _, stands := l.Raised[c.key()]; !stands && a != nil {
			p := pendingAlert{Receiver: c.Receiver, Alert: *a}
			p.Alert.ID, p.Alert.At = rand.Text(), now.UTC()
			l.Unsent = append(l.Unsent, p)
		}
		l.Raised[c.key()] = now
	})
}

// Clear lets a condition be raised anew.
func (o *Outbox) Clear(c Condition) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, stands := o.known.Raised[c.key()]; stands {
		o.change(func(l *outboxFile) { delete(l.Raised, c.key()) })
	}
}

// change applies a change at once to what is known, and again at the commit to what the file has by then.
func (o *Outbox) change(apply func(*outboxFile)) {
	apply(&o.known)
	o.changes = append(o.changes, apply)
}

// Commit records what was raised and cleared. A condition and its alert are written together, so a
// kill neither loses the alert nor raises it twice.
func (o *Outbox) Commit() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.changes) == 0 {
		return nil
	}
	return o.update(func(*outboxFile) {})
}

// update rewrites the file, with the uncommitted changes and one more. The caller has o.mu.
func (o *Outbox) update(apply func(*outboxFile)) error {
	lock, err := o.file.Lock(lockPatience)
	if err != nil {
		return err
	}
	defer lock.Close()
	l, err := o.read()
	if err != nil {
		return err
	}
	for _, change := range o.changes {
		change(&l)
	}
	apply(&l)
	l.prune(time.Now())
	if err := o.file.Write(l); err != nil {
		return err
	}
	o.known, o.changes = l, nil
	return nil
}

func (o *Outbox) read() (outboxFile, error) {
	l, err := o.file.Read()
	if errors.Is(err, statefile.ErrDamaged) {
		o.log.Warn("the record of alerts starts afresh, so some may be sent again", "error", err.Error())
		err = nil
	}
	if l.Raised == nil {
		l.Raised = map[string]time.Time{}
	}
	return l, err
}

func (l *outboxFile) hasRoom(receiver string) bool {
	unsent := 0
	for _, p := range l.Unsent {
		if p.Receiver == receiver {
			unsent++
		}
	}
	return unsent < mostUnsent
}

// prune also drops the alerts for a receiver that has long been gone from every rules file.
func (l *outboxFile) prune(now time.Time) {
	oldest := now.Add(-forgetAfter)
	if excess := len(l.Raised) - mostRaised; excess > 0 {
		oldest = slices.SortedFunc(maps.Values(l.Raised), time.Time.Compare)[excess]
	}
	maps.DeleteFunc(l.Raised, func(_ string, last time.Time) bool { return last.Before(oldest) })
	l.Unsent = slices.DeleteFunc(l.Unsent, func(p pendingAlert) bool { return now.Sub(p.Alert.At) > forgetAfter })
}
