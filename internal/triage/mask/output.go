package mask

import (
	"bytes"
	"io"
	"log/slog"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/triage/secret"
)

// Text is the last step of all that the program prints, logs or sends, so that an output whose author
// has not thought of masks has them too. It hides what the text alone shows to be a secret, and what it
// gives under the name of a mask that applies anywhere.
//
// A number that may be a card's is left to Show, since only its message can tell it from an order's.
func (k *Mask) Text(s string) string {
	if k == nil {
		return s
	}
	if len(k.anywhereNames) > 0 {
		var named values
		named.addNamed(s, k.anywhereNames)
		s = named.hide(s)
	}
	switch k.level {
	case Secrets:
		return secret.Hide(s, secret.Credential)
	case ForOthers:
		return secret.Hide(s, secret.Credential|secret.Address)
	}
	return s
}

// JSON is Text for each string of a valid document.
func (k *Mask) JSON(doc []byte) []byte {
	var splices []jsonpath.Splice
	for scanner := jsontext.NewScanner(doc); scanner.Peek() != 0; {
		start := scanner.Offset()
		if doc[start] != '"' {
			scanner.Enter()
			continue
		}
		before := view(scanner.Text())
		if after := k.Text(before); after != before {
			splices = append(splices, jsonpath.Splice{Start: start, End: scanner.Offset(), Text: quote(after)})
		}
	}
	if len(splices) == 0 {
		return doc
	}
	return jsonpath.Apply(doc, splices)
}

// LogValue is Text for a field of a log, whether that is a string, an error or a structure.
func (k *Mask) LogValue(v slog.Value) slog.Value {
	if v.Kind() != slog.KindString && v.Kind() != slog.KindAny {
		return v
	}
	if before := v.String(); k.Text(before) != before {
		return slog.StringValue(k.Text(before))
	}
	return v
}

// Writer passes whole lines through Text. It is not safe for concurrent use.
type Writer struct {
	// Mask returns the one in force, which changes when the configuration is read.
	Mask func() *Mask
	To   io.Writer

	partial []byte
}

// Write keeps back a last line that has no end yet, as the rest of a secret may follow.
func (w *Writer) Write(p []byte) (int, error) {
	end := bytes.LastIndexByte(p, '\n') + 1
	if end == 0 {
		w.partial = append(w.partial, p...)
		return len(p), nil
	}
	lines := string(w.partial) + string(p[:end])
	w.partial = append(w.partial[:0], p[end:]...)
	for line := range strings.Lines(lines) {
		if _, err := io.WriteString(w.To, w.Mask().Text(line)); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// Flush writes what Write has kept back.
func (w *Writer) Flush() error {
	rest := w.Mask().Text(string(w.partial))
	w.partial = w.partial[:0]
	if rest == "" {
		return nil
	}
	_, err := io.WriteString(w.To, rest)
	return err
}
