package views

import (
	"errors"
	"time"

	"github.com/acemq/acemq-tui/broker"
)

// link watches the connection to the broker, and so also makes it again after a loss.
type link struct {
	page
	// wanted is false for as long as only a file has been looked at.
	wanted  bool
	pinging job
	// worked means that the broker has let us in before.
	worked bool
	err    error

	asking job
	// cannotProtect means that the login may not set policies, or that there is no management API to set them with.
	cannotProtect bool
}

func (l *link) sync() {
	if !l.wanted {
		return
	}
	if l.worked {
		l.askRights()
	}
	l.repeat(&l.pinging, time.Second, func() change {
		_, err := l.app.Broker.Ping(l.ctx)
		return func() {
			if l.err != nil && err == nil {
				l.session.notices.report(nil, "Connected again")
			}
			l.err = err
			l.worked = l.worked || err == nil
			if err != nil && !l.worthRetrying(err) {
				l.pinging.halt()
			}
		}
	})
}

func (l *link) askRights() {
	l.repeat(&l.asking, time.Minute, func() change {
		may := l.app.MayProtect(l.ctx)
		return func() { l.cannotProtect = !may }
	})
}

// worthRetrying is false for a login that has never worked: repeating it could lock the account.
func (l *link) worthRetrying(err error) bool { return l.worked || errors.Is(err, broker.ErrLost) }
