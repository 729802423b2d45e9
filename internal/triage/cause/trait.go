package cause

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

const (
	maxTraits    = 3
	minShare     = 0.6
	maxElsewhere = 0.3
	minGap       = 0.5
	// minEvidence is a log-likelihood ratio that chance reaches about once in a million values tried.
	minEvidence = 12
	// A group of fewer distinct messages shows nothing.
	minSamples = 4
)

// Trait is a value that is common in one group and rare in the others.
type Trait struct {
	// Path and Value are as a filter writes them, so a string is in quotes.
	Path  string `json:"path"`
	Value string `json:"value"`
	// Share and Elsewhere are from 0 to 1. They are estimates once a group has over 400 messages.
	Share     float64 `json:"share"`
	Elsewhere float64 `json:"elsewhere"`
}

func (t Trait) String() string {
	return fmt.Sprintf("%s = %s in %.0f%%, elsewhere %.0f%%", t.Path, t.Value, 100*t.Share, 100*t.Elsewhere)
}

// valueCounts estimates how many messages have each value that is common in some group.
type valueCounts struct {
	common map[*group]map[string]float64
	having map[string]float64
	all    spread
}

// spread sums the numbers of messages that samples stand for, and their squares.
type spread struct{ messages, squares float64 }

// worth is how many equally weighted samples would tell as much (Kish's effective sample size).
func (s spread) worth() float64 { return s.messages * s.messages / s.squares }

// weigh calls visit with each sample and the number of messages that it stands for.
func (g *group) weigh(visit func(s sample, weight float64)) (total spread) {
	twins := 0
	for _, s := range g.samples {
		twins += s.twins
	}
	for _, s := range g.samples {
		weight := float64(g.Count) * float64(s.twins) / float64(twins)
		total = spread{total.messages + weight, total.squares + weight*weight}
		visit(s, weight)
	}
	return total
}

func countValues(groups []*group) *valueCounts {
	c := &valueCounts{common: map[*group]map[string]float64{}, having: map[string]float64{}}
	for _, g := range groups {
		if len(groups) > 1 && len(g.samples) >= minSamples {
			c.findCommon(g)
		}
	}
	for _, g := range groups {
		part := g.weigh(func(s sample, weight float64) {
			for value := range s.values() {
				if n, wanted := c.having[value]; wanted {
					c.having[value] = n + weight
				}
			}
		})
		c.all = spread{c.all.messages + part.messages, c.all.squares + part.squares}
	}
	return c
}

func (c *valueCounts) findCommon(g *group) {
	counts := map[string]float64{}
	g.weigh(func(s sample, weight float64) {
		for value := range s.values() {
			counts[value] += weight
		}
	})
	c.common[g] = map[string]float64{}
	for value, n := range counts {
		if n >= minShare*float64(g.Count) {
			c.common[g][value], c.having[value] = n, 0
		}
	}
}

func (c *valueCounts) traits(g *group) []Trait {
	var traits []Trait
	inside := g.weigh(func(sample, float64) {})
	outside := spread{c.all.messages - inside.messages, c.all.squares - inside.squares}
	for line, n := range c.common[g] {
		share, elsewhere := min(n/inside.messages, 1), max((c.having[line]-n)/outside.messages, 0)
		if elsewhere <= maxElsewhere && share-elsewhere >= minGap && evidence(share, inside.worth(), elsewhere, outside.worth()) >= minEvidence {
			path, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
			traits = append(traits, Trait{Path: path, Value: value, Share: rounded(share), Elsewhere: rounded(elsewhere)})
		}
	}
	slices.SortFunc(traits, func(a, b Trait) int {
		return cmp.Or(cmp.Compare(b.Share-b.Elsewhere, a.Share-a.Elsewhere), cmp.Compare(a.Path, b.Path))
	})
	return traits[:min(len(traits), maxTraits)]
}

func rounded(share float64) float64 { return math.Round(share*1000) / 1000 }

// evidence is the log of how much better two rates explain the samples than one rate would.
func evidence(p, n, q, m float64) float64 {
	return (n+m)*entropy((n*p+m*q)/(n+m)) - n*entropy(p) - m*entropy(q)
}

func entropy(p float64) float64 {
	if p <= 0 || p >= 1 {
		return 0
	}
	return -p*math.Log(p) - (1-p)*math.Log(1-p)
}
