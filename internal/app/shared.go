package app

import (
	"cmp"
	"slices"

	"github.com/acemq/acemq-tui/internal/text"
)

// Share widens the plan of a Shared request from the messages that were seen to whatever this host
// gets of the queue, and returns the command for each host. Release the look before Start.
func (p *Plan) Share() (command string) {
	req := p.Request
	req.Select, p.Request.Select = p.asked, p.asked
	if gap := p.gap(); gap != nil {
		p.Notes = slices.DeleteFunc(slices.Clone(p.Notes), func(note string) bool { return note == gap.Error() })
	}
	return text.Shell(req.args(p.app.connectionArgs(cmp.Or(p.app.opts.Assume, p.look.Source.Assume)))...)
}
