package plan

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

const (
	planFormat = "acemq-tui-plan"
	// Version 2 is for a plan over many queues. A plan for one is still written as version 1.
	planVersion = 2
	// maxPlanSize is above a plan that holds an edited copy of all that the default cap allows.
	maxPlanSize = 1 << 30
	// planStart is how far into a plan its format must be named.
	planStart = 1 << 20
)

// planFile is a saved plan. Saved and Summary are for people.
type planFile struct {
	Format  string          `json:"format"`
	Version int             `json:"version"`
	Saved   string          `json:"saved"`
	Broker  journal.Broker  `json:"broker"`
	Summary json.RawMessage `json:"summary"`
	Request Request         `json:"request"`
}

// Save writes the plan for Load. Unless forced, it replaces no file but another plan.
func (p *Plan) Save(path string) error {
	if p.request.Shared {
		return problem.Usagef("a saved plan lists its messages, and a %s run takes whichever it gets: leave out one of the two", remedy.Shared)
	}
	if p.IsSample() && p.ofQueue {
		return problem.Refusef("a saved plan lists its messages, and this one has seen only the %s: %s, or run it with %s", p.summary.Coverage, p.summary.RaiseCap(), remedy.Yes)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 && !p.request.Force {
		if old, _ := readPlan(path); old.Format != planFormat {
			return problem.Refusef("%s exists and is not a plan: choose another name, or pass %s to replace it", path, remedy.Force)
		}
	}
	summary, err := json.Marshal(p.Summary())
	if err != nil {
		return err
	}
	version := 1
	if p.request.Source.Many != nil {
		version = planVersion
	}
	data, err := json.MarshalIndent(planFile{planFormat, version, time.Now().Format(time.RFC3339), p.broker, summary, p.request}, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o600)
}

// Name is a short name that depends on what the plan does.
func (p *Plan) Name() (string, error) {
	request, err := json.Marshal(p.request)
	return fmt.Sprintf("%.4x", sha256.Sum256(request)), err
}

// Load returns the request of a saved plan, and the broker that it was made for.
func Load(path string) (Request, journal.Broker, error) {
	saved, err := readPlan(path)
	var unreadable *fs.PathError
	switch {
	case errors.As(err, &unreadable), errors.As(err, new(tooLarge)):
	case saved.Format == planFormat && saved.Version > planVersion:
		err = fmt.Errorf("%s is a version %d plan: it needs a newer acemq-tui", path, saved.Version)
	case err != nil:
		err = remedy.Errorf("%s is not a whole plan (%w): save one with %s %s", path, err, remedy.DryRun, remedy.SavePlan)
	case saved.Format != planFormat || !slices.Contains([]Action{Replay, Park, Discard, Import, Undo}, saved.Request.Action):
		err = remedy.Errorf("%s is not a plan: save one with %s %s", path, remedy.DryRun, remedy.SavePlan)
	case saved.Request.Source.Many != nil && !saved.Request.isPlanned():
		err = remedy.Errorf("%s does not list the messages of each queue: save it again with %s %s", path, remedy.DryRun, remedy.SavePlan)
	}
	if err != nil {
		return Request{}, journal.Broker{}, err
	}
	r := saved.Request
	content, err := json.Marshal(r)
	r.SavedAs = fmt.Sprintf("%.8x", sha256.Sum256(append(content, saved.Saved...)))

	// The first release listed no verdicts. Its summary still says how many messages were to move.
	var shown struct{ Moving, Staying int }
	if json.Unmarshal(saved.Summary, &shown) == nil && shown.Staying > 0 && len(r.Stays) == 0 && r.Parts == nil {
		r.MostMoves = &shown.Moving
	}
	return r, saved.Broker, err
}

// readPlan returns what it could read, even with an error.
func readPlan(path string) (saved planFile, err error) {
	file, err := os.Open(path)
	if err != nil {
		return saved, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxPlanSize {
		return saved, tooLarge{text.TooLarge(path, maxPlanSize)}
	}
	content := bufio.NewReaderSize(transform.NewReader(io.LimitReader(file, maxPlanSize), unicode.BOMOverride(transform.Nop)), planStart)
	start, _ := content.Peek(planStart) // The decoder meets any error again.
	if start = bytes.Clone(start); len(start) == planStart && !bytes.Contains(start, []byte(planFormat)) {
		return saved, nil // It is no plan, and the decoder would take all of it into memory to say so.
	}
	decoder := json.NewDecoder(content)
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&saved)
	return saved, inPlainWords(err, start)
}

type tooLarge struct{ error }

// inPlainWords speaks of the file, and not of Go's types.
func inPlainWords(err error, start []byte) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be the JSON %s", cmp.Or(wrong.Field, "a plan"), wrong.Value)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && syntax.Offset < planStart {
		return cmp.Or(payload.CheckWrittenJSON(start), err)
	}
	if errors.Is(err, io.EOF) {
		return errors.New("it is empty")
	}
	return err
}

// isPlanned reports whether a request over many queues says what is to be done in each.
func (r Request) isPlanned() bool {
	return r.Parts != nil && !slices.ContainsFunc(r.Parts, func(part Part) bool { return part.Request == nil && !part.Skipped })
}
