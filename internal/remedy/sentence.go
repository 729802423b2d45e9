package remedy

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Sentence is text for the operator, with the remedies that it names. In JSON it is only its text.
type Sentence struct {
	// Text has each remedy as it is typed at a shell.
	Text     string
	Remedies Places
}

// Places are the remedies of one text, in order. A file keeps them in a field beside that text.
type Places []Place

// Place is a remedy, and the byte of the text at which it begins.
type Place struct {
	At int `json:"at"`
	Remedy
	// Advice means that this is no remedy, but the start of an Advise.
	Advice bool `json:"advice,omitempty"`
}

func (p Place) movedBy(bytes int) Place {
	p.At += bytes
	return p
}

// Plain is a sentence that names no remedy.
func Plain(text string) Sentence { return Sentence{Text: text} }

// Plains makes a Plain of each text.
func Plains(texts ...string) []Sentence {
	sentences := make([]Sentence, len(texts))
	for i, text := range texts {
		sentences[i].Text = text
	}
	return sentences
}

// Texts is the reverse of Plains.
func Texts(sentences []Sentence) []string {
	texts := make([]string, len(sentences))
	for i, s := range sentences {
		texts[i] = s.Text
	}
	return texts
}

func (s Sentence) String() string { return s.Text }

// IsZero reports whether nothing is said.
func (s Sentence) IsZero() bool { return s.Text == "" }

// MarshalText leaves out the remedies.
func (s Sentence) MarshalText() ([]byte, error) { return []byte(s.Text), nil }

// UnmarshalText makes a plain sentence.
func (s *Sentence) UnmarshalText(text []byte) error {
	*s = Plain(string(text))
	return nil
}

// directive is one of fmt's. Only formats are searched for it, and those are constants of this program.
var directive = regexp.MustCompile(`%([-+# 0-9.]*)(?:\[(\d+)\])?([a-zA-Z%])`)

// Say is fmt.Sprintf, but keeps the remedies of each argument that is a Remedy, an Option, a Sentence or an error.
func Say(format string, args ...any) Sentence {
	if !slices.ContainsFunc(args, func(arg any) bool { return sentenceOf(arg).Remedies != nil }) {
		return Plain(fmt.Sprintf(format, args...))
	}
	return compose(format, args)
}

func compose(format string, args []any) (s Sentence) {
	done, next := 0, 0
	for _, at := range directive.FindAllStringSubmatchIndex(format, -1) {
		s.Text += format[done:at[0]]
		done = at[1]
		modifiers, verb := format[at[2]:at[3]], strings.Replace(format[at[6]:at[7]], "w", "v", 1)
		if verb == "%" {
			s.Text += verb
			continue
		}
		if at[4] >= 0 {
			index, _ := strconv.Atoi(format[at[4]:at[5]]) // They are digits.
			next = index - 1
		}
		words := Plain(fmt.Sprintf("%"+modifiers+verb, args[next]))
		if whole := sentenceOf(args[next]); whole.Text == words.Text { // Unless it is quoted or padded.
			words = whole
		}
		s = s.then(words)
		next++
	}
	s.Text += format[done:]
	return s
}

func sentenceOf(arg any) Sentence {
	switch arg := arg.(type) {
	case Sentence:
		return arg
	case Option:
		return sentenceOf(Remedy{Option: arg})
	case Remedy:
		return Sentence{arg.String(), Places{{Remedy: arg}}}
	case error:
		return Of(arg)
	}
	return Sentence{}
}

func (s Sentence) then(next Sentence) Sentence {
	s.Remedies = slices.Clip(s.Remedies)
	for _, p := range next.Remedies {
		s.Remedies = append(s.Remedies, p.movedBy(len(s.Text)))
	}
	s.Text += next.Text
	return s
}

// Join is strings.Join. Only the last sentence's advice can still be cut, since facts follow that of the others.
func Join(sentences []Sentence, between string) (joined Sentence) {
	for i, s := range sentences {
		if i > 0 {
			joined.Text += between
			joined.Remedies = slices.DeleteFunc(joined.Remedies, func(p Place) bool { return p.Advice })
		}
		joined = joined.then(s)
	}
	return joined
}

// Lines breaks a sentence at its line ends. No remedy has one in it.
func (s Sentence) Lines() (lines []Sentence) {
	start := 0
	for text := range strings.SplitSeq(s.Text, "\n") {
		line := Plain(text)
		for _, p := range s.Remedies {
			if p.At >= start && p.At < start+len(text) {
				line.Remedies = append(line.Remedies, p.movedBy(-start))
			}
		}
		lines = append(lines, line)
		start += len(text) + 1
	}
	return lines
}

// pieces goes through the text. A piece that is a remedy comes with it, and any other with nil.
//
// A remedy counts only if the text has its words at its place. So a file that was damaged, or written by a
// release that spelt the remedy differently, shows the words that it has stored.
func (s Sentence) pieces() iter.Seq2[string, *Remedy] {
	return func(yield func(string, *Remedy) bool) {
		done := 0
		for _, p := range s.Remedies {
			words := p.String()
			if p.Advice || p.At < done || p.At > len(s.Text) || !strings.HasPrefix(s.Text[p.At:], words) {
				continue
			}
			if !yield(s.Text[done:p.At], nil) || !yield(words, &p.Remedy) {
				return
			}
			done = p.At + len(words)
		}
		yield(s.Text[done:], nil)
	}
}

// Find returns the first remedy that sets the option.
func (s Sentence) Find(o Option) (Remedy, bool) {
	for _, r := range s.pieces() {
		if r != nil && r.Option == o {
			return *r, true
		}
	}
	return Remedy{}, false
}

// Map passes the text through a function such as a mask. The function is given the whole text, since a secret may be
// told only by what stands around it. A remedy stays one if the function leaves it alone, and treats what comes
// before it the same by itself as in the whole. Otherwise it becomes text, so that it cannot bring a secret back.
func (s Sentence) Map(change func(string) string) Sentence {
	changed := Plain(change(s.Text))
	if changed.Text == s.Text {
		return s
	}
	for _, p := range s.Remedies {
		before := change(s.Text[:min(max(p.At, 0), len(s.Text))])
		if strings.HasPrefix(changed.Text, before+p.String()) || p.Advice && strings.HasPrefix(changed.Text, before) {
			changed.Remedies = append(changed.Remedies, p.movedBy(len(before)-p.At))
		}
	}
	return changed
}
