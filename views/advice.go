package views

import (
	"regexp"
	"strings"

	"github.com/acemq/acemq-tui/internal/hazard"
)

// planKeys are the keys of a plan that do what a flag does. The sentences that advise a flag come from
// below both front ends, and journals keep them, so they are reworded only as they are shown.
var planKeys = map[string]string{
	"--to-queue": "t", "--to-exchange": "t", "--routing-key": "t", "--via-exchange": "t", "--redirect": "t", "--to-profile": "t", "--to-jms": "t",
	"--set": "f", "--set-header": "f", "--set-property": "f", "--remove-header": "f", "--transform": "|",
	"--allow": "F", "--rotate": "o", "--shared": "S", "--max-target-depth": "m", "--canary-wait": "w",
}

var (
	// advisedFlag has the verb before a flag, and any that are offered in its place.
	advisedFlag = regexp.MustCompile(`(?:\b(pass|add|use|leave out|raise) )?(--[a-z-]+)(?: or (--[a-z-]+))?`)
	// allowedName is dropped, since the key needs no name.
	allowedName = regexp.MustCompile(`--allow [a-z-]+`)
	fieldForms  = strings.NewReplacer("--set-property ", "--set as properties.", "--set-header ", "--set as headers.", "--remove-header ", "--set as -headers.")
	// effects describe what a flag that is already on does, so its key would be beside the point.
	effects = strings.NewReplacer("--rotate puts", "rotating puts", "--shared competes", "a shared run competes")
)

// withKeys rewords advice for someone who has a plan before them. A command that it quotes keeps its flags.
func withKeys(advice string) string {
	own, command, quotes := strings.Cut(advice, "acemq-tui ")
	own = allowedName.ReplaceAllString(own, "--allow")
	own = advisedFlag.ReplaceAllStringFunc(fieldForms.Replace(effects.Replace(own)), func(found string) string {
		parts := advisedFlag.FindStringSubmatch(found)
		verb, key, other := parts[1], planKeys[parts[2]], parts[3]
		if key == "" || other != "" && planKeys[other] != key {
			return found
		}
		switch verb {
		case "":
			return "the " + key + " key"
		case "leave out", "raise":
			return "change that with the " + key + " key"
		}
		return "press " + key
	})
	if quotes {
		return own + "acemq-tui " + command
	}
	return own
}

var advisedEnvelopeFlag = regexp.MustCompile(`\b(add|with) --(?:set-property|set-header|remove-header) \S+`)

// withEnvelopeKey rewords advice for the plan of a copy, whose headers and properties are changed in the editor.
func withEnvelopeKey(advice string) string {
	return advisedEnvelopeFlag.ReplaceAllStringFunc(advice, func(found string) string {
		if strings.HasPrefix(found, "add") {
			return "add it with the E key"
		}
		return "with the E key"
	})
}

var (
	advisedHazard = regexp.MustCompile(`\bpass --allow ([a-z-]+)`)
	acceptance    = regexp.MustCompile(`\. To accept that, pass --allow [a-z-]+`)
)

// firstAdvisedHazard may be empty. Why a run has left messages is read from its journal, which keeps only the words.
func firstAdvisedHazard(advice string) hazard.Name {
	if found := advisedHazard.FindStringSubmatch(advice); found != nil {
		return hazard.Name(found[1])
	}
	return ""
}

// withAcceptKey rewords the advice to accept a hazard, for a screen on which no other flag has a key.
func withAcceptKey(advice, how string) string {
	return advisedHazard.ReplaceAllLiteralString(advice, how)
}

// withoutAcceptance is for a screen that tells why a run stopped, but is not the place to accept that.
func withoutAcceptance(advice string) string { return acceptance.ReplaceAllLiteralString(advice, "") }
