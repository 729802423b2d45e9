package app

import (
	"errors"

	"github.com/acemq/acemq-tui/internal/archive"
	"github.com/acemq/acemq-tui/internal/mask"
	"github.com/acemq/acemq-tui/message"
)

// ErrNoMasks means that a masked export would hide nothing.
var ErrNoMasks = errors.New("no masks are set, so nothing would be hidden: add mask_body or mask_headers to the profile, as in mask_body = [\"**.email\"]")

// MaskInto makes an archive take masked copies of what is written to it. The sampler then says what
// it could not do. The App must have a Mask.
func (a *App) MaskInto(w *archive.Writer) *mask.Sampler {
	sampler := mask.NewSampler(a.Mask, a.Reader.Decoder)
	w.Rewrite = func(m *message.Message) *message.Message { return a.Reader.Read(m).Sample(sampler) }
	return sampler
}
