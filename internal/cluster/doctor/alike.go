package doctor

import (
	"cmp"
	"slices"

	"github.com/acemq/acemq-tui/internal/remedy"
)

// inGeneral words a finding for several queues at once, where its own words name a queue.
type inGeneral struct {
	problem string
	advice  func(queues []string) remedy.Sentence
}

// Alike are the findings that one paragraph describes. Problem and Advice hold for each.
type Alike struct {
	Problem  string
	Advice   remedy.Sentence
	Findings []Finding
}

// Alike gathers the queues that have the same problem, in the order of the first of each.
func (r Diagnosis) Alike() (all []Alike) {
	type key struct {
		severity        Severity
		problem, advice string
		isOfQueue       bool
	}
	index := map[key]int{}
	for _, f := range r.Findings {
		k := key{f.Severity, f.generalProblem(), f.adviceFor(nil).Text, f.Queue != ""}
		if i, known := index[k]; known && k.isOfQueue {
			all[i].Findings = append(all[i].Findings, f)
			continue
		}
		index[k] = len(all)
		all = append(all, Alike{f.Problem, f.Advice, []Finding{f}})
	}
	for i, alike := range all {
		if len(alike.Findings) == 1 {
			continue
		}
		var queues []string
		for _, f := range alike.Findings {
			queues = append(queues, f.Queue)
		}
		all[i].Problem, all[i].Advice = alike.Findings[0].generalProblem(), alike.Findings[0].adviceFor(slices.Compact(queues))
	}
	return all
}

func (f Finding) generalProblem() string { return cmp.Or(f.general.problem, f.Problem) }

func (f Finding) adviceFor(queues []string) remedy.Sentence {
	if f.general.advice == nil {
		return f.Advice
	}
	return f.general.advice(queues)
}

// adviseEach notes a problem whose advice names the queue.
func (c *queueCheck) adviseEach(severity Severity, text string, advice func(queues []string) remedy.Sentence, r cure) {
	r.general.advice = advice
	c.advise(severity, text, advice([]string{c.Name}), r)
}

func always(advice string) func([]string) remedy.Sentence {
	return func([]string) remedy.Sentence { return remedy.Plain(advice) }
}
