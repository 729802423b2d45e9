package journal

import (
	"hash/fnv"
	"slices"
)

// Topic is what a question to the history is about. A run's topics follow from its header, which never
// changes, and from its end once that is final. The index stores them, so a change to the topics of existing headers needs a new indexName.
type Topic struct {
	key topicKey
	// on, if set, leaves out the runs on other brokers.
	on *Broker
	// since, if set, is a run. A journal that cannot be read is no obstacle if it was last written before that began.
	since string
	// only, if set, is the one run that is asked about.
	only string
	// newest, if set, is how many runs are enough.
	newest int
	// guardsRepeat marks a question that keeps something from being done twice. Any journal of which not even the
	// topics are known may be the record of that, so it is an obstacle too. Other questions pass over such a journal.
	guardsRepeat bool
}

// topicKey is a hash, so that the index has no names in it.
type topicKey uint64

// everything is the key of a topic that every run has, without a word of it in the index.
const everything topicKey = 0

func topic(words ...string) Topic {
	hash := fnv.New64a()
	for _, word := range words {
		_, _ = hash.Write(append([]byte(word), 0))
	}
	return Topic{key: topicKey(hash.Sum64())}
}

// On narrows a topic to the runs in one vhost of one broker.
func (t Topic) On(b Broker) Topic {
	t.on = &b
	return t
}

// Since says that the asker needs no run that had ended before this one began. It may get some all the same.
func (t Topic) Since(run string) Topic {
	t.since = run
	return t
}

// Only narrows a topic to one run.
func (t Topic) Only(run string) Topic {
	t.only = run
	return t
}

// Newest narrows a topic to the last n runs that this machine has learnt of, each with all its parts.
func (t Topic) Newest(n int) Topic {
	t.newest = n
	return t
}

func (t Topic) guardingRepeat() Topic {
	t.guardsRepeat = true
	return t
}

// Everything is the topic of every run and every part.
func Everything() Topic { return Topic{key: everything} }

// From is the topic of the runs and parts that read a source, or made another change to it.
func From(b Broker, source string) Topic { return topic("from", b.Vhost, source).On(b) }

// CopiesOf is the topic of the runs that copied from a stream, a file or a run's originals.
func CopiesOf(source string) Topic { return topic("copies", source).guardingRepeat() }

// CopiesOfContent is the topic of the runs that copied from a file with this digest, under any name.
func CopiesOfContent(digest string) Topic { return topic("digest", digest).guardingRepeat() }

// ReplaysOfCopies is the topic of the replays whose source was a file or a run's originals.
func ReplaysOfCopies(b Broker) Topic { return topic("replays of copies", b.Vhost).On(b) }

// UndosOf is the topic of the undos of a run or of a part.
func UndosOf(run string) Topic { return topic("undoes", run).guardingRepeat().Since(run) }

// UndosOfParts is the topic of the undos of any part of a run.
func UndosOfParts(run string) Topic { return topic("undoes a part", run).guardingRepeat().Since(run) }

// ResendsOf is the topic of the runs, other than undos, that sent the originals of a run or of its parts.
func ResendsOf(run string) Topic { return topic("reads", WholeOf(run)).guardingRepeat().Since(run) }

// AppliesOf is the topic of the runs that applied a saved plan.
func AppliesOf(plan string) Topic { return topic("plan", plan).guardingRepeat() }

// Superseding is the topic of the runs and parts that have superseded messages.
func Superseding() Topic { return topic("supersedes") }

// OfAction is the topic of the runs and parts with an action.
func OfAction(action string) Topic { return topic("action", action) }

// OfWatchers is the topic of the runs that a watcher's rule made.
func OfWatchers() Topic { return topic("rule") }

// MirroredTo is the topic of this machine's runs and parts that are meant for a team's record.
func MirroredTo(record string) Topic { return topic("record", record) }

// causeMarks is the topic of the runs that marked a cause.
func causeMarks() Topic { return topic("marks") }

// MovedWith is the topic of the finished runs and parts that moved messages of a cause or of a group.
func MovedWith(vhost, id string) Topic { return topic("cause", vhost, id) }

func causeTopicsOf(s Summary) (keys []topicKey) {
	for _, c := range s.End.Causes[:min(len(s.End.Causes), MostCauses)] {
		keys = append(keys, MovedWith(s.Broker.Vhost, c.ID).key, MovedWith(s.Broker.Vhost, c.Group).key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func topicsOf(h Header) []topicKey {
	keys := []topicKey{From(h.Broker, h.Source).key, OfAction(h.Action).key}
	add := func(applies bool, t Topic) {
		if applies {
			keys = append(keys, t.key)
		}
	}
	add(h.Copies, CopiesOf(h.Source))
	add(h.Digest != "", CopiesOfContent(h.Digest))
	add(h.Action == "replay" && (h.Digest != "" || h.Reads != ""), ReplaysOfCopies(h.Broker))
	add(h.Undoes != "", UndosOf(h.Undoes))
	add(h.Undoes != WholeOf(h.Undoes), UndosOfParts(WholeOf(h.Undoes)))
	add(h.Reads != "" && h.Undoes == "", ResendsOf(h.Reads))
	add(h.Plan != "", AppliesOf(h.Plan))
	add(h.Superseded > 0 || h.Bystanders, Superseding())
	add(h.Marked != nil, causeMarks())
	add(h.Rule != "", OfWatchers())
	add(h.Record != "" && !h.FromRecord, MirroredTo(h.Record))
	return keys
}
