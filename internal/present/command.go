package present

import (
	"slices"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/text"
)

// Command is the command line that the history shows for a request. A renewal has no command.
func Command(r plan.Request) string {
	if r.Action == plan.Renew {
		return ""
	}
	if r.Command != "" {
		return r.Command
	}
	if r.Rule != "" {
		return "acemq-tui watch # rule " + r.Rule
	}
	return text.Shell(Args(r, nil)...)
}

// Words builds a command line.
type Words []string

// Text adds the flag once for each value that is not empty.
func (w *Words) Text(name string, values ...string) {
	for _, v := range values {
		if v != "" {
			*w = append(*w, name, v)
		}
	}
}

func (w *Words) number(name string, n int) {
	if n != 0 {
		*w = append(*w, name, strconv.Itoa(n))
	}
}

// Toggle adds the flag if it is on.
func (w *Words) Toggle(name string, on bool) {
	if on {
		*w = append(*w, name)
	}
}

// Args writes a request as a command line, with more flags at its end. It leaves out an Exact selection
// and Patches, which no flag can carry.
func Args(r plan.Request, more Words) Words {
	w, s := Words{"acemq-tui"}, r.Source
	if s.Stream && r.Action == plan.Replay {
		w = append(w, "stream")
	}
	w = append(w, string(r.Action))
	subjects := []string{s.Name}
	if s.Piped {
		s.File = "-"
	}
	switch r.Action {
	case plan.Undo:
		return slices.Concat(w, Words{r.Undoes}, more)
	case plan.Import:
		subjects = []string{s.File}
	default:
		w.Text("--file", s.File)
	}
	w.Text("--run", s.Run)
	if s.Many != nil {
		subjects = s.Many.Names
	}
	dashed := slices.ContainsFunc(subjects, func(subject string) bool { return strings.HasPrefix(subject, "-") && !s.Piped })
	if !dashed && !slices.Contains(subjects, "") {
		w = append(w, subjects...)
	}
	if s.Many != nil {
		w.Toggle("--all-dlqs", s.Many.DeadLetters)
		w.Text("--vhost", s.Many.Vhosts...)
		w.Toggle("--all-vhosts", s.Many.AllVhosts)
	}
	w.Text("--from", s.Range.From)
	w.Text("--to", s.Range.To)
	w.number("--last", s.Range.Last)
	w.Toggle("--follow", s.Range.Follow)
	if s.Catch > 0 {
		w.Text("--catch", s.Catch.String())
	}

	w.Text("--where", r.Select.Where)
	w.Text("--id", r.Select.TypedIDs()...)
	w.Text("--id-file", r.Select.IDFiles...)
	if len(r.Select.Causes) == 0 {
		w.Text("--cause", r.Select.Groups...)
	} else {
		w.Text("--group", r.Select.Groups...) // A message must be in both lists, which one flag cannot say.
		w.Text("--cause", r.Select.Causes...)
	}
	w.Text("--by", r.Select.By)
	w.Toggle("--all", r.Select.All)
	w.number("--limit", r.Select.Limit)

	w.Text("--unique-by", r.Ordering.UniqueBy)
	w.Text("--latest-by", r.Ordering.LatestBy)
	w.Text("--order-by", r.Ordering.OrderBy)
	w.Text("--key", r.Ordering.Key)
	w.Toggle("--discard-superseded", r.Ordering.DiscardSuperseded)

	t := r.Target
	w.Text("--to-queue", t.Queue)
	w.Text("--to-exchange", t.Exchange)
	if t.RoutingKey != nil {
		w = append(w, "--routing-key", *t.RoutingKey)
	}
	w.Toggle("--via-exchange", t.ViaExchange)
	w.Text("--to-jms", t.JMS)
	w.Text("--redirect", t.Redirect...)
	w.Text("--to-profile", t.Profile)

	w.Text("--rename", r.Edits.Rename...)
	w.Text("--compute", r.Edits.Compute...)
	w.Text("--set", r.Edits.Set...)
	w.Text("--unset", r.Edits.Unset...)
	w.Text("--set-header", r.Edits.SetHeader...)
	w.Text("--remove-header", r.Edits.RemoveHeader...)
	w.Text("--set-property", r.Edits.SetProperty...)
	w.Text("--transform", r.Edits.Transform)
	if r.Schema != nil {
		w.Text("--schema", r.Schema.Path)
	}
	w.Toggle("--keep-deaths", r.KeepDeaths)

	if r.Pace.Rate > 0 {
		w.Text("--rate", strconv.FormatFloat(r.Pace.Rate, 'f', -1, 64))
	}
	w.number("--canary", r.Pace.Canary)
	if r.Pace.CanaryWait > 0 {
		w.Text("--canary-wait", r.Pace.CanaryWait.String())
	}
	if r.Pace.Tolerate != nil {
		w.Text("--tolerate", strconv.FormatFloat(*r.Pace.Tolerate, 'f', -1, 64))
	}
	w.number("--max-target-depth", r.Pace.MaxTargetDepth)
	w.Toggle("--rotate", r.Rotate)
	w.Toggle("--shared", r.Shared)
	w.Text("--allow", r.Allow.Strings()...)
	w.Toggle("--force", r.Force || s.Many != nil && s.Many.Force)
	w = append(w, more...)
	if dashed {
		w = slices.Concat(w, Words{"--"}, subjects)
	}
	return w
}
