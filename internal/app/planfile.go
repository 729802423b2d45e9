package app

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/acemq/acemq-tui/internal/journal"
)

const (
	planFormat  = "acemq-tui-plan"
	planVersion = 1
	// maxPlanSize is above a plan that holds an edited copy of all that the default cap allows.
	maxPlanSize = 1 << 30
)

// planFile is a saved plan. Saved and Summary are for people; apply reads neither.
type planFile struct {
	Format  string          `json:"format"`
	Version int             `json:"version"`
	Saved   string          `json:"saved"`
	Broker  journal.Broker  `json:"broker"`
	Summary json.RawMessage `json:"summary"`
	Request Request         `json:"request"`
}

// Save writes the plan for App.LoadPlan. Unless forced, it replaces no file but another plan.
func (p *Plan) Save(path string) error {
	if p.Request.Shared {
		return usage("a saved plan lists its messages, and a --shared run takes whichever it gets: leave out one of the two")
	}
	if p.Request.Select.Exact == nil && p.look.queue != nil {
		return refuse("a saved plan lists its messages, and this one has seen only the %s: raise --max-held, or run it with --yes", p.Coverage)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 && !p.Request.Force {
		if old, _ := readPlan(path); old.Format != planFormat {
			return refuse("%s exists and is not a plan: choose another name, or pass --force to replace it", path)
		}
	}
	summary, err := json.Marshal(p)
	if err != nil {
		return err
	}
	data, err := json.MarshalIndent(planFile{planFormat, planVersion, time.Now().Format(time.RFC3339), p.broker, summary, p.Request}, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o600)
}

// saveInState names the file by its content, so that asking again makes no second one.
func (p *Plan) saveInState() (string, error) {
	request, err := json.Marshal(p.Request)
	if err != nil {
		return "", err
	}
	path, err := p.app.journals.PlanPath(fmt.Sprintf("%.4x", sha256.Sum256(request)))
	if err != nil {
		return "", err
	}
	return path, p.Save(path)
}

// LoadPlan returns the request of a saved plan, after checking that it was made for this broker.
func (a *App) LoadPlan(ctx context.Context, path string, force bool) (Request, error) {
	saved, err := readPlan(path)
	var unreadable *fs.PathError
	switch {
	case errors.As(err, &unreadable):
		return Request{}, err
	case saved.Format == planFormat && saved.Version > planVersion:
		return Request{}, fmt.Errorf("%s is a version %d plan: it needs a newer acemq-tui", path, saved.Version)
	case err != nil:
		return Request{}, fmt.Errorf("%s is not a whole plan (%w): save one with --dry-run --save-plan", path, err)
	case saved.Format != planFormat || !slices.Contains([]Action{Replay, Park, Discard, Import, Undo}, saved.Request.Action):
		return Request{}, fmt.Errorf("%s is not a plan: save one with --dry-run --save-plan", path)
	}
	saved.Request.Force = saved.Request.Force || force
	return saved.Request, a.sameBroker(ctx, saved.Broker, "the plan", force)
}

// readPlan returns what it could read, even with an error.
func readPlan(path string) (saved planFile, err error) {
	file, err := os.Open(path)
	if err != nil {
		return saved, err
	}
	defer file.Close()
	decoder := json.NewDecoder(transform.NewReader(io.LimitReader(file, maxPlanSize), unicode.BOMOverride(transform.Nop)))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&saved)
	return saved, err
}

// sameBroker keeps what was made for one broker off another, such as one behind the same
// port-forward. The nodes of a cluster may each report a name of their own.
func (a *App) sameBroker(ctx context.Context, then journal.Broker, what string, force bool) error {
	now, err := a.identity(ctx)
	if err != nil || force || same(then, now) {
		return err
	}
	hint := "--url " + strings.Join(then.URLs, " --url ")
	if then.Profile != "" {
		hint = "--profile " + then.Profile
	}
	return refuse("%s is for vhost %q of %s, and this is vhost %q of %s: connect with %s, or pass --force if it is the same broker",
		what, then.Vhost, then.Cluster, now.Vhost, now.Cluster, hint)
}

func same(a, b journal.Broker) bool {
	sharedNode := slices.ContainsFunc(a.URLs, func(url string) bool { return slices.Contains(b.URLs, url) })
	return a.Vhost == b.Vhost && (a.Cluster == b.Cluster || sharedNode && max(len(a.URLs), len(b.URLs)) > 1)
}
