package plan

import (
	"cmp"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// Part is one queue of a request over many.
type Part struct {
	source.Place
	// Depth and Bytes are what the queue had when it was listed. Bytes is 0 if that is unknown.
	Depth int   `json:"depth"`
	Bytes int64 `json:"bytes,omitempty"`
	// Unlimited means that it was listed with no delivery limit. That is not stored, as it may have one by the next command.
	Unlimited bool `json:"-"`
	// LiveGuard is that of the queue's own source.
	LiveGuard *convention.LiveGuard `json:"live_guard,omitempty"`
	// Request is the queue's own, as a plan or an undo has fixed it. Without one, the whole request applies.
	Request *Request `json:"request,omitempty"`
	// Unseen says why the plan covers only some of the queue.
	Unseen string `json:"unseen,omitempty"`
	// Remedies are those that Unseen names.
	Remedies remedy.Places `json:"remedies,omitempty"`
	// Skipped means that the plan could not cover the queue at all. Nobody has agreed to anything there,
	// so a run leaves it alone even if the reason has passed.
	Skipped bool `json:"skipped,omitempty"`
}

// WhyUnseen is Unseen with its remedies.
func (p Part) WhyUnseen() remedy.Sentence {
	return remedy.Sentence{Text: p.Unseen, Remedies: p.Remedies}
}

// Unread returns a part that is skipped for each vhost of a set that could not be listed.
func Unread(set source.Set) (parts []Part) {
	for _, vhost := range set.Unlisted {
		parts = append(parts, Part{Place: vhost.Place, Skipped: true, Unseen: vhost.Why.Text, Remedies: vhost.Why.Remedies})
	}
	return parts
}

// For returns one queue's share of a request over many.
func (r Request) For(part Part) Request {
	own := r
	if part.Request != nil {
		own = *part.Request
		own.Pace = r.Pace
		own.Force = own.Force || r.Force
		own.Allow = own.Allow.With(r.Allow...)
		own.Observed, own.Transforms = r.Observed, r.Transforms
		return own
	}
	own.Parts, own.SavedAs = nil, ""
	own.Source = part.Source(r.Source)
	return own
}

// Source narrows a source of many queues to the part's.
func (p Part) Source(many source.Source) source.Source {
	many.Many, many.Name, many.LiveGuard = nil, p.Queue, p.LiveGuard
	return many
}

// Targets reports whether a queue among a request's many sources is its own target.
func (r Request) Targets(queue string) bool {
	if r.Action == Park && r.Target.Queue == "" {
		return convention.ParkingQueue(queue) == queue
	}
	return r.Target.Queue == queue && r.Target.Profile == ""
}

// Size is the number of messages that a request lists, and 0 if it lists none.
func (r Request) Size() (n int) {
	for _, count := range r.Select.Exact {
		n += count
	}
	return n
}

// PartPlan is what came of planning one queue among many.
type PartPlan struct {
	Part
	// Plan is nil if Err kept the queue from being read. With a plan, Err is that of the release.
	Plan *Plan
	Err  error
}

// Combine makes one plan of those for each queue. Its request has a part for each queue that has
// something to do or to report.
func Combine(asked Request, broker journal.Broker, previews []PartPlan) *Plan {
	p := &Plan{request: asked, asked: asked.Select, broker: broker, distinct: &letter.Distinct{}}
	p.request.Parts = []Part{}
	if asked.Select.Exact != nil {
		p.request.Select = replay.Selection{Exact: map[message.ID]int{}} // Each part lists its own.
	}
	sum := Summary{Action: asked.Action, Source: asked.Source.String(), Notes: []remedy.Sentence{}, Diffs: []Diff{}, Queues: []source.Covered{}}
	sum.Targets = []replay.Line{}
	sum.Rewrites = []replay.Line{}
	sum.Warnings = []replay.Line{}
	sum.Obstacles = []replay.Line{}
	for _, o := range previews {
		part, covered := o.partAndCoverage()
		sum.Queues = append(sum.Queues, covered)
		if o.Plan != nil {
			sum.add(o.Plan, o.Place, asked.Source.Many.SpansVhosts())
			p.distinct.Merge(o.Plan.distinct)
			p.ofQueue = p.ofQueue || o.Plan.ofQueue && o.Plan.IsSample()
		}
		if part.Unseen != "" || covered.Matched > 0 || o.Plan.IsSample() || o.Plan.request.Size() > 0 {
			p.request.Parts = append(p.request.Parts, part)
		}
	}
	sum.Coverage, sum.Distinct = source.Sum(sum.Queues), p.distinct.Count()
	p.summary, p.unseen = sum, asked.Source.Many.Gaps(sum.Queues)
	return p
}

func (o PartPlan) partAndCoverage() (Part, source.Covered) {
	part, covered := o.Part, source.Covered{Place: o.Place}
	if o.Plan == nil {
		part.Request = nil
		part.Skipped = true
		covered.Total, covered.Error = o.Depth, remedy.Of(o.Err)
		part.Unseen, part.Remedies = covered.Error.Text, covered.Error.Remedies
		return part, covered
	}
	own := o.Plan.request
	own.Reaches = o.Plan.Reaches()
	part.Request = &own
	if why := remedy.Of(cmp.Or(o.Err, o.Plan.unseen)); !why.IsZero() {
		part.Unseen, part.Remedies = why.Text, why.Remedies
	}
	covered.Coverage, covered.Matched, covered.Error = o.Plan.summary.Coverage, o.Plan.summary.Matched, part.WhyUnseen()
	return part, covered
}

func (s *Summary) add(p *Plan, from source.Place, withVhost bool) {
	other := p.summary
	s.Matched += other.Matched
	s.Moving += other.Moving
	s.Staying += other.Staying
	s.Superseded += other.Superseded
	s.Edited += other.Edited
	s.Aside += other.Aside
	s.Gone += other.Gone
	s.AddMisses(other.Misses)
	s.Targets = AddLines(s.Targets, Targets(other.Targets, from.Vhost, withVhost && p.request.Target.Profile == ""))
	s.Rewrites = AddLines(s.Rewrites, other.Rewrites)
	s.Warnings = AddLines(s.Warnings, other.Warnings)
	s.Obstacles = AddLines(s.Obstacles, other.Obstacles)
	diffs := diffList(s.Diffs)
	for _, diff := range other.Diffs {
		diffs.add(diff, func() (journal.Ref, string) { return diff.Ref, diff.Text })
	}
	s.Diffs = diffs.sorted()
	if other.Matched == 0 && !p.IsSample() {
		return // No run goes there, so its notes do not apply.
	}
	for _, note := range other.Notes {
		if !slices.Contains(remedy.Texts(s.Notes), note.Text) {
			s.Notes = append(s.Notes, note)
		}
	}
}

// Sources counts the selected messages in each queue of a plan over many.
func (p *Plan) Sources() (lines []replay.Line) {
	for _, q := range p.summary.Queues {
		if q.Matched > 0 {
			lines = append(lines, replay.Line{Text: q.Label(p.request.Source.Many.SpansVhosts()), Count: q.Matched})
		}
	}
	return AddLines(nil, lines)
}

// Gaps counts the messages that a plan over many queues could not read in each, with the reason.
func (p *Plan) Gaps() (lines []replay.Line) {
	for _, q := range p.summary.Queues {
		if !q.Error.IsZero() {
			why := remedy.Say("%s: %s", q.Label(p.request.Source.Many.SpansVhosts()), q.Error)
			lines = append(lines, replay.Line{Text: why.Text, Remedies: why.Remedies, Count: q.Total + q.Elsewhere - q.Scanned})
		}
	}
	return AddLines(nil, lines)
}

// Targets names the vhost in each line, if targets of the same name may be in others.
func Targets(lines []replay.Line, vhost string, withVhost bool) []replay.Line {
	lines = slices.Clone(lines)
	for i := range lines {
		lines[i].Text = source.Place{Vhost: vhost, Queue: lines[i].Text}.Label(withVhost)
	}
	return lines
}

// AddLines adds the counts of some lines to a sum, which it keeps largest first.
func AddLines(sum, lines []replay.Line) []replay.Line {
	if sum == nil {
		sum = []replay.Line{} // It is a list in JSON, even if empty.
	}
	for _, line := range lines {
		if i := slices.IndexFunc(sum, func(l replay.Line) bool { return l.Text == line.Text }); i >= 0 {
			sum[i].Count += line.Count
		} else {
			sum = append(sum, line)
		}
	}
	slices.SortStableFunc(sum, func(a, b replay.Line) int { return b.Count - a.Count })
	return sum
}
