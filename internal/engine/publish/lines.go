package publish

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// mostLines bounds a publish, which checks every line before it sends the first.
const mostLines = 100_000

// Line is the body of one message, with its number in the file.
type Line struct {
	Number int
	Body   []byte
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// SplitLines reads a text file as any system saves it. Each line that is not blank is a body, without its line end.
func SplitLines(raw []byte) (lines []Line, _ error) {
	content, err := text.Decode(raw)
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines([]byte(lineEnds.Replace(string(content)))) {
		number++
		body := bytes.TrimPrefix(bytes.TrimSuffix(line, []byte("\n")), []byte("\ufeff")) // Files that were joined keep their marks.
		switch {
		case !utf8.Valid(body) || bytes.IndexByte(body, 0) >= 0:
			return nil, fmt.Errorf("line %d is not UTF-8 text: save the file as UTF-8", number)
		case len(bytes.TrimSpace(body)) == 0:
		case len(lines) == mostLines:
			return nil, fmt.Errorf("there are more than %s lines: split the file", text.Number(mostLines))
		default:
			lines = append(lines, Line{number, body})
		}
	}
	switch {
	case len(lines) == 0:
		return nil, errors.New("there is no line that is not blank")
	case len(lines) > 1 && json.Valid(content):
		return nil, remedy.Errorf("it is one JSON document over several lines: %s, or put each message on a line with jq -c", remedy.LeaveOut(remedy.Lines))
	}
	return lines, checkStrays(lines)
}

// checkStrays refuses a file of JSON that has other lines too, such as a comment or a Markdown fence. They
// would be published, and could not be taken back.
func checkStrays(lines []Line) error {
	var strays []int
	for _, line := range lines {
		if !looksLikeJSON(line.Body) && !json.Valid(line.Body) {
			strays = append(strays, line.Number)
		}
	}
	if len(strays) == 0 || 2*len(strays) >= len(lines) || !slices.ContainsFunc(lines, func(l Line) bool { return looksLikeJSON(l.Body) && json.Valid(l.Body) }) {
		return nil
	}
	return fmt.Errorf("most lines are JSON, but not %s: remove what is no message, or publish it apart", ranges(strays))
}

// composeLines decides on every line. If one cannot be sent, none is.
func (p *Sending) composeLines(ctx context.Context, mover *replay.Mover) error {
	var sums replay.Totals
	var broken []int
	draft, refusal := p.Request.Message.Clone(), p.refusal()
	draft.RoutingKey = p.Request.key()
	p.steps = make([]replay.Step, len(p.Request.Lines))
	for i, line := range p.Request.Lines {
		draft.Body = line.Body
		step, err := mover.ComposeForPipeline(ctx, draft)
		if err != nil {
			return err
		}
		if step.Stay = cmp.Or(step.Stay, refusal); step.Stay != nil && p.Obstacle == nil {
			p.Obstacle = fmt.Errorf("line %d: %w", line.Number, step.Stay)
		}
		if looksLikeJSON(line.Body) && !json.Valid(line.Body) {
			broken = append(broken, line.Number)
		}
		p.steps[i] = step
		sums.Add(&step)
	}
	if len(broken) > 0 {
		p.Notes = append(p.Notes, remedy.Say("what looks like JSON is not valid in %s", ranges(broken)))
	}
	p.Outline = sums.Outline()
	return nil
}

// Sent is what became of the lines. Those in neither list have reached no queue, or were never sent.
type Sent struct {
	Confirmed int `json:"-"`
	// InDoubt may or may not have arrived, and Unsent have not. Both are numbers of lines.
	InDoubt []int `json:"lines_in_doubt,omitempty"`
	Unsent  []int `json:"lines_not_sent,omitempty"`
}

// SendLines publishes the lines in order, through the pipeline of any move, and so with its care for the target's
// limits. Unless all are confirmed, the error says which were not.
func (p *Sending) SendLines(ctx context.Context, record replay.Journal, reader *letter.Reader) (Sent, error) {
	lines := &lineSource{Journal: record, sending: p, reader: reader, lineOf: map[int]int{}, fates: map[int]broker.Fate{}}
	err := p.runPipeline(ctx, lines)
	var sent Sent
	for _, line := range p.Request.Lines {
		switch fate, tried := lines.fates[line.Number]; {
		case tried && fate == broker.Confirmed:
			sent.Confirmed++
		case tried && fate == broker.Unknown:
			sent.InDoubt = append(sent.InDoubt, line.Number)
		default:
			sent.Unsent = append(sent.Unsent, line.Number)
		}
	}
	return sent, sent.explain(len(p.Request.Lines), cmp.Or(err, lines.refused))
}

func (p *Sending) runPipeline(ctx context.Context, lines *lineSource) error {
	publisher, err := p.to.Broker.Publisher(ctx, "publish")
	if err != nil {
		return err
	}
	defer publisher.AbortSoonAfter(ctx)()
	defer publisher.Close()
	pipeline := replay.Pipeline{
		Source: lines, Journal: lines, Sink: publisher, Gate: replay.OpenGate(), OnShortfall: func(string, int) {},
		Decide: func(context.Context, replay.Item) (*replay.Step, error) { return &p.steps[lines.handed-1], nil },
		Depth: func(q topology.Queue) topology.Fact[broker.Depth] {
			depth, err := p.to.Depth(context.WithoutCancel(ctx), q.Name)
			if errors.Is(err, broker.ErrNotFound) {
				return topology.Absent[broker.Depth]()
			} else if err != nil {
				return topology.Fact[broker.Depth]{}
			}
			return topology.Known(depth)
		},
	}
	return problem.Needing("write permission on the exchange, which for a queue is amq.default", pipeline.Do(ctx))
}

func (s Sent) explain(total int, cause error) error {
	if cause == nil {
		return nil
	}
	if errors.Is(cause, context.Canceled) {
		cause = errors.New("it was stopped")
	}
	said := fmt.Sprintf("the broker confirmed %s of %s", text.Number(s.Confirmed), text.Count(total, "message"))
	if len(s.InDoubt) > 0 {
		said += "; " + ranges(s.InDoubt) + " may or may not have arrived"
	}
	if len(s.Unsent) > 0 {
		said += "; " + ranges(s.Unsent) + " did not arrive"
	}
	err := fmt.Errorf("%s: %w", said, cause)
	if len(s.Unsent) < total {
		return problem.Partial(err)
	}
	return err
}

// ranges words rising numbers as "lines 3, 7-12".
func ranges(numbers []int) string {
	const shown = 10
	var spans []string
	for rest := numbers; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n] == rest[n-1]+1 {
			n++
		}
		span := fmt.Sprint(rest[0])
		if n > 1 {
			span += fmt.Sprint("-", rest[n-1])
		}
		spans, rest = append(spans, span), rest[n:]
	}
	if len(spans) > shown {
		spans = append(spans[:shown], fmt.Sprintf("and others up to %d", numbers[len(numbers)-1]))
	}
	if len(numbers) == 1 {
		return "line " + spans[0]
	}
	return "lines " + strings.Join(spans, ", ")
}

// lineSource is the lines as the source of the pipeline. It also stands before the journal, to learn the fate of each.
type lineSource struct {
	replay.Journal
	sending *Sending
	reader  *letter.Reader
	handed  int

	mu sync.Mutex
	// lineOf has the line of each entry, and fates the fate of each line that has one.
	lineOf map[int]int
	fates  map[int]broker.Fate
	// refused is why the first line that failed did.
	refused error
}

func (s *lineSource) Next(context.Context) (replay.Item, error) {
	r := s.sending.Request
	if s.handed == len(r.Lines) {
		return replay.Item{}, io.EOF
	}
	line, m := r.Lines[s.handed], *r.Message
	m.Body = line.Body
	s.handed++
	return replay.Item{Letter: s.reader.Read(&m), Position: journal.Position{Offset: int64(line.Number)}}, nil
}

func (*lineSource) Settle([]broker.Tag) error { return nil }

func (*lineSource) Keep(replay.Item) {}

// SaveOriginals keeps none, since nothing is removed anywhere.
func (*lineSource) SaveOriginals([]journal.Original) error { return nil }

func (s *lineSource) Intend(entries []journal.Entry) (first int, err error) {
	if first, err = s.Journal.Intend(entries); err != nil {
		return first, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, e := range entries {
		s.lineOf[first+i], s.fates[int(e.Offset)] = int(e.Offset), broker.Unknown
	}
	return first, nil
}

func (s *lineSource) Report(outcome journal.Outcome) error {
	s.mu.Lock()
	for _, entry := range outcome.Confirmed {
		s.fates[s.lineOf[entry]] = broker.Confirmed
	}
	for _, stay := range outcome.Stayed {
		if !slices.Contains(outcome.Doubts, stay.Ref) {
			s.fates[int(stay.Offset)] = broker.Nacked
		}
		if s.refused == nil {
			s.refused = remedy.Errorf("%s", remedy.Sentence{Text: stay.Why, Remedies: stay.Remedies})
		}
	}
	s.mu.Unlock()
	return s.Journal.Report(outcome)
}
