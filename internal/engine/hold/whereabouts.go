package hold

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
)

// A queue's folder is named after the broker, and one broker has several names: each node of a cluster may report
// its own, and a command may be given any of their addresses. A look must find an earlier one's safety copy
// however it has reached the broker. So each queue also has an index, which is named after the vhost and the
// queue alone, of the brokers on which a queue of that name has been looked at.

const brokerEnding = ".broker"

func indexOf(journals *journal.Store, vhost, queue string) memory {
	return memoryOf(journals, journal.Broker{Vhost: vhost}, queue)
}

// noteBroker adds a broker to the queue's index if it can. Without that, the folder is found only by the same names.
func noteBroker(journals *journal.Store, b journal.Broker, queue string) {
	index, name := indexOf(journals, b.Vhost, queue), filepath.Base(journals.QueueDir(b, queue))+brokerEnding
	if noted := recall[journal.Broker](index, name); !slices.Equal(noted.URLs, b.URLs) || noted.Cluster != b.Cluster {
		_ = remember(index, name, b, false)
	}
}

// folders returns those that may be this queue's: the broker's own first, and then those of each name for which
// same is true.
func folders(journals *journal.Store, b journal.Broker, queue string, same func(journal.Broker) bool) (all []memory) {
	// Earlier releases kept no index, and used either of these names.
	brokers := []journal.Broker{b, {Cluster: b.Cluster, Vhost: b.Vhost}}
	for _, url := range b.URLs {
		brokers = append(brokers, journal.Broker{Cluster: url, Vhost: b.Vhost})
	}
	index := indexOf(journals, b.Vhost, queue)
	for _, name := range index.list(brokerEnding) {
		if other := recall[journal.Broker](index, name+brokerEnding); same(other) {
			brokers = append(brokers, other)
		}
	}
	for _, other := range brokers {
		all = append(all, memoryOf(journals, other, queue))
	}
	return all
}

// findMemory returns the queue's folder. Of several, that is one with a safety copy or an exposure to see to, or else
// the one that was used last.
func findMemory(journals *journal.Store, b journal.Broker, f Facts) memory {
	all := folders(journals, b, f.Name, func(other journal.Broker) bool {
		return b.Is(other) || isNodeOf(f.Members, b.Cluster) && isNodeOf(f.Members, other.Cluster)
	})
	if i := slices.IndexFunc(all, memory.mayLack); i >= 0 {
		return all[i]
	}
	return slices.MaxFunc(all, func(a, b memory) int { return a.lastUsed().Compare(b.lastUsed()) })
}

// isNodeOf reports whether a cluster name is only the name of one of these nodes, perhaps with its host's domain.
func isNodeOf(nodes []string, cluster string) bool {
	return slices.ContainsFunc(nodes, func(node string) bool { return cluster == node || strings.HasPrefix(cluster, node+".") })
}

// mayLack reports whether an earlier look has left something to compare with the queue.
func (m memory) mayLack() bool { return len(m.list(copyEnding))+len(m.list(exposureEnding)) > 0 }

func (m memory) lastUsed() time.Time {
	info, err := m.disk.Stat(m.path(countsFile))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// HasLeftovers reports whether an earlier look at a queue of this name, on any broker, has left a safety
// copy, an exposure or a rescue file. The next look must deal with those, even if the queue is empty.
func HasLeftovers(journals *journal.Store, b journal.Broker, queue string) bool {
	all := folders(journals, b, queue, func(journal.Broker) bool { return true })
	return slices.ContainsFunc(all, func(m memory) bool { return m.mayLack() || len(m.list(reminderEnding)) > 0 })
}
