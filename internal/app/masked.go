package app

import (
	"strings"

	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/message"
)

// MaskLevel says which of the built-in masks are on.
func (o Options) MaskLevel() mask.Level {
	if o.ShowSecrets {
		return mask.Revealed
	}
	return mask.Secrets
}

// MaskInto makes an archive take masked copies of what is written to it. The sampler then says what
// it could not do.
func (a *App) MaskInto(w *archive.Writer) *mask.Sampler {
	sampler := mask.NewSampler(a.Mask, a.Reader.Decoder)
	w.Rewrite = func(m *message.Message) *message.Message { return a.Reader.Read(m).Sample(sampler) }
	return sampler
}

// MaskCaution is for whoever is about to pass on a report or a sample that no profile's masks were
// applied to. It is "" if some were.
func (a *App) MaskCaution() string {
	const notHidden = "names, postal addresses and other personal data are not hidden"
	switch unused := a.Settings.UnusedMasks; {
	case a.Mask.HasOwn():
		return ""
	case len(unused) == 1:
		return remedy.Say("the profile %[1]q has masks, but is not in use, so %[2]s: %[3]s, or set default_profile = %[1]q", unused[0], notHidden, remedy.Add(remedy.Profile).Of(unused[0])).Text
	case len(unused) > 1:
		return remedy.Say("the profiles %s have masks, but none is in use, so %s: %s, or set default_profile", strings.Join(unused, ", "), notHidden, remedy.Add(remedy.Profile)).Text
	}
	return notHidden + ": name their fields in a profile's mask_body or mask_headers, or read it before you pass it on"
}
