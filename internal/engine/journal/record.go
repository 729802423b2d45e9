// Package journal records each run in an append-only file, so that whatever ends it, the next
// command can tell what was sent, what was removed, and what is in doubt. docs/scripting.md has the format.
package journal

import (
	"encoding/json"
	"net/url"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/message"
)

const (
	format = "acemq-tui-journal"
	// In version 1 the journal itself had the originals, and only some.
	version = 2
)

// Header is the first line of a journal.
type Header struct {
	Format  string    `json:"format"`
	Version int       `json:"version"`
	Run     string    `json:"run"`
	Action  string    `json:"action"`
	Started time.Time `json:"started"`
	// Operator is user@host of the machine that ran it.
	Operator string `json:"operator"`
	Broker   Broker `json:"broker"`
	Source   string `json:"source"`
	// Copies means that the source is a file or a stream, from which nothing is removed.
	Copies bool `json:"copies,omitempty"`
	// Exact means that the run is for a fixed set of ids.
	Exact   bool   `json:"exact,omitempty"`
	Undoes  string `json:"undoes,omitempty"`
	Command string `json:"command,omitempty"`
	// Plan identifies the saved plan that the run applies.
	Plan string `json:"plan,omitempty"`
	// Parts is the number of queues in a run over many, and NamesVhosts whether it was told their vhosts.
	Parts       int  `json:"parts,omitempty"`
	NamesVhosts bool `json:"names_vhosts,omitempty"`
	// Superseded counts the selected messages that the run does not send, because it sends a sibling.
	Superseded int `json:"superseded,omitempty"`
	// Bystanders means that the source has further such messages, which are not selected.
	Bystanders bool `json:"bystanders,omitempty"`
	// Rule is the rule of the watcher that made the run.
	Rule string `json:"rule,omitempty"`
	// Reads is the run whose originals are the source, and Digest identifies the messages of a file.
	Reads  string `json:"reads,omitempty"`
	Digest string `json:"digest,omitempty"`
	// KeepOriginals is how long the run's profile keeps evictable originals.
	KeepOriginals time.Duration `json:"keep_originals_ns,omitempty"`
	// Note is the operator's reason for the run.
	Note string `json:"note,omitempty"`
	// Record is the id of the team's record that the run is mirrored to. FromRecord means that this journal was read from
	// there, and so is untrusted.
	Record     string `json:"record,omitempty"`
	FromRecord bool   `json:"from_record,omitempty"`
	// SplitFrom is set if this is what one machine did in that run, unknown to another that went on with it.
	SplitFrom string `json:"split_from,omitempty"`
	// Marked is set if the run does nothing but mark a cause.
	Marked *CauseMark `json:"marked,omitempty"`
}

// UnknownRecord stands in a header for a record that could not be read when the run began.
const UnknownRecord = "unknown"

// IsOfEarlierFormat reports whether a release with an earlier format began the journal.
func (h Header) IsOfEarlierFormat() bool { return h.Version < version }

// Broker identifies a vhost without its password.
type Broker struct {
	URLs    []string `json:"urls"`
	Cluster string   `json:"cluster"`
	Vhost   string   `json:"vhost"`
	Profile string   `json:"profile,omitempty"`
}

// Is reports whether two records name the same vhost of the same broker. The nodes of a cluster may
// each report a name of their own, so where several addresses were given, one in common is enough.
func (b Broker) Is(other Broker) bool {
	sharedNode := slices.ContainsFunc(b.URLs, func(url string) bool { return slices.Contains(other.URLs, url) })
	severalNodes := len(b.URLs) > 1 || len(other.URLs) > 1
	return b.Vhost == other.Vhost && (b.Cluster == other.Cluster || sharedNode && severalNodes)
}

// Hosts are the addresses, whatever the login.
func (b Broker) Hosts() (hosts []string) {
	for _, address := range b.URLs {
		if parsed, err := url.Parse(address); err == nil {
			hosts = append(hosts, parsed.Host)
		}
	}
	return hosts
}

// Ref names a message.
type Ref struct {
	ID        message.ID `json:"id"`
	MessageID string     `json:"message_id"`
}

// Position is where a message stands in a stream's partition or in a file.
type Position struct {
	Partition string `json:"partition,omitempty"`
	Offset    int64  `json:"offset,omitempty"`
}

// Entry is the intent to move one message. Entries are numbered from 0 through the whole journal.
type Entry struct {
	Ref
	Position
	// Variant tells the message from others of its id, as message.Message.Variant does.
	Variant uint32 `json:"variant,omitempty"`
	// Behind is, in an Exact run, the nearest message ahead of it in its queue that the run does not list.
	Behind message.ID `json:"behind,omitzero"`
	// PutBack means that some run had published it into its source.
	PutBack bool `json:"put_back,omitempty"`
	// To is the target, or "" for a discard.
	To string `json:"to,omitempty"`
	// Aside marks a message that was not selected, and is only put back to reach those behind it.
	Aside bool `json:"aside,omitempty"`
	// Again marks a message that the run has sent before, and Superseded one that it discards for its sibling.
	Again      bool `json:"again,omitempty"`
	Superseded bool `json:"superseded,omitempty"`
	// Trace is a hash of the copy, if it was edited or the run has a canary.
	Trace uint64 `json:"trace,omitempty"`
	// Group is the id of the message's group, and FailedAt when it failed, in Unix seconds, if it says so. The first
	// entry of a group in an attempt has its Cause.
	Group    string     `json:"group,omitempty"`
	FailedAt int64      `json:"failed_at,omitempty"`
	Cause    *CauseName `json:"cause,omitempty"`
	// Original is an archive record of the message, in version 1.
	Original json.RawMessage `json:"original,omitempty"`
}

// IsFirstSending reports whether the entry is one of those that a replay counts as moved.
func (e Entry) IsFirstSending() bool { return !e.Aside && !e.Again && !e.Superseded }

// Recall is a moved message that has come back to the source, and is to be sent again.
type Recall struct {
	// ID is the one that it has now. Of is the one that it had in Entry, which first sent it.
	ID    message.ID `json:"id"`
	Of    message.ID `json:"of,omitzero"`
	Entry int        `json:"entry"`
	// To is where that sent it.
	To string `json:"to,omitempty"`
}

// Stay is a selected message that remains in its source.
type Stay struct {
	Ref
	Position
	Why string `json:"why"`
	// Remedies are those that Why names. Earlier releases kept only the words.
	Remedies remedy.Places `json:"remedies,omitempty"`
	// Guard means that a guard held it back, not a failure.
	Guard bool `json:"guard,omitempty"`
	// Quotes keeps Why out of a team's record, since it may have any part of the message in it.
	Quotes bool `json:"-"`
}

// WithheldReason stands in the team's record for a reason that quotes its message.
const WithheldReason = "the edit failed, and only the machine that tried it has the error"

// Outcome reports on entries by number.
type Outcome struct {
	// Confirmed are safe elsewhere, and about to be acknowledged.
	Confirmed []int `json:"confirmed,omitempty"`
	// Unacked means that the attempt had failed by then, and will not acknowledge them after all.
	Unacked bool `json:"unacked,omitempty"`
	// Dropped are given up: they will not be acknowledged under this number.
	Dropped []int  `json:"dropped,omitempty"`
	Stayed  []Stay `json:"stayed,omitempty"`
	// Doubts may have arrived twice, or have arrived and also remain in the source.
	Doubts []Ref `json:"doubts,omitempty"`
	// Returned were acknowledged, but a failing broker forgot it. They count as not moved again.
	Returned []Ref `json:"returned,omitempty"`
	// CanaryStopped means that a canary has just given its verdict against going on.
	CanaryStopped bool `json:"canary_stopped,omitempty"`
	// Recalled are the run's to move once more.
	Recalled []Recall `json:"recalled,omitempty"`
	// Originals are those of confirmed entries that SaveOriginals has not been given. Kept has the frames that have been
	// written since the last outcome, whose entries may be confirmed later, or never.
	Originals []Original `json:"-"`
	Kept      []Frame    `json:"kept,omitempty"`
	// OverCap means that the run's evictable originals have outgrown their room, so that some are not kept.
	OverCap bool `json:"over_cap,omitempty"`
	// Saved has originals that version 1 added to entries afterwards.
	Saved []Saved `json:"saved,omitempty"`
}

// Saved is an archive record of an entry's message.
type Saved struct {
	Entry    int             `json:"entry"`
	Original json.RawMessage `json:"original"`
}

// Attempt starts the first try at a run, or a resumption.
type Attempt struct {
	At time.Time `json:"at"`
	// Depth is the number of messages in the source, where that is known.
	Depth int `json:"depth"`
}

// Remark says who took a run up again, to resume or abandon it, and why.
type Remark struct {
	At       time.Time `json:"at"`
	Operator string    `json:"operator"`
	Did      Deed      `json:"did"`
	Note     string    `json:"note,omitempty"`
}

// Deed is what was done to a run that had stopped.
type Deed string

// The deeds.
const (
	Resumed   Deed = "resumed"
	Abandoned Deed = "abandoned"
)

// End closes an attempt.
type End struct {
	At time.Time `json:"at"`
	// Finished means that nothing is left for resume to do.
	Finished bool `json:"finished"`
	// Abandoned means that the operator closed the run unfinished. Finished is then set too.
	Abandoned bool `json:"abandoned,omitempty"`
	// Lost means that the broker went away, and may have forgotten its last acknowledgements.
	Lost  bool   `json:"lost,omitempty"`
	Error string `json:"error,omitempty"`
	// Remedies are those that Error names.
	Remedies remedy.Places `json:"remedies,omitempty"`
	Matched  int           `json:"matched"`
	Moved    int           `json:"moved"`
	Stayed   int           `json:"stayed"`
	InDoubt  int           `json:"in_doubt"`
	// FailedAgain counts the moved messages that were seen to come back.
	FailedAgain int `json:"failed_again,omitempty"`
	// Discarded counts the superseded messages that were removed.
	Discarded int `json:"discarded,omitempty"`
	// Gone counts the listed messages that were no longer in the source.
	Gone int `json:"gone,omitempty"`
	// AtRisk is the most moved messages that their targets may not have kept.
	AtRisk int `json:"at_risk,omitempty"`
	// Protected names the queues whose delivery limit the run has lifted.
	Protected []string `json:"protected,omitempty"`
	// Troubles are those of a run over many queues. A queue that could not be opened has no other record of why.
	Troubles []Trouble `json:"troubles,omitempty"`
	// Causes are those of the messages that the run has moved so far. Close fills them in.
	Causes []MovedCause `json:"causes,omitempty"`
}

// Why is the error with its remedies.
func (e End) Why() remedy.Sentence { return remedy.Sentence{Text: e.Error, Remedies: e.Remedies} }

// Trouble is what stopped the part at an index in a run's list.
type Trouble struct {
	Part     int           `json:"part"`
	Error    string        `json:"error"`
	Remedies remedy.Places `json:"remedies,omitempty"`
}

// Record is any line after the header. One field is set.
type Record struct {
	Request json.RawMessage `json:"request,omitempty"`
	Attempt *Attempt        `json:"attempt,omitempty"`
	Remark  *Remark         `json:"remark,omitempty"`
	// Seen are messages that were in the source when the run began, and that it has now met.
	Seen    []message.ID `json:"seen,omitempty"`
	Intent  []Entry      `json:"intent,omitempty"`
	Outcome *Outcome     `json:"outcome,omitempty"`
	Settled []int        `json:"settled,omitempty"`
	// Trail says where an attempt has sent its messages, in the form that package verify gives it.
	Trail json.RawMessage `json:"trail,omitempty"`
	End   *End            `json:"end,omitempty"`
	// Local goes with an Outcome, and has its Stayed with the reasons that are withheld there. It must be the last field; see shared.
	Local []Stay `json:"local,omitempty"`
}
