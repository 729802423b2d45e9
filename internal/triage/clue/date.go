package clue

import "fmt"

// form is how a text that is not empty is written, as far as a parser of dates cares.
type form int

const (
	formOther form = iota
	formDay
	formTime
	formCount
)

var (
	formPhrases = [formCount]string{"text of another form", "a date like 2026-01-31", "a time like 2026-01-31T09:00"}
	// formTests are filters that agree with formOf.
	formTests = [formCount]string{
		`kind(%[1]s) == "text" && %[1]s != "" && %[1]s not matches "^[0-9]{4}-[0-9]{2}-[0-9]{2}(T|$)"`,
		`%s matches "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"`,
		`%s matches "^[0-9]{4}-[0-9]{2}-[0-9]{2}T"`,
	}
)

func formOf(text []byte) form {
	const day = "0000-00-00"
	if len(text) < len(day) {
		return formOther
	}
	for i, b := range text[:len(day)] {
		if b >= '0' && b <= '9' {
			b = '0'
		}
		if b != day[i] {
			return formOther
		}
	}
	switch {
	case len(text) == len(day):
		return formDay
	case text[len(day)] == 'T':
		return formTime
	}
	return formOther
}

func (f *field) usualForm() form {
	usual := formOther
	for candidate := range formCount {
		if f.forms[candidate].count > f.forms[usual].count {
			usual = candidate
		}
	}
	return usual
}

func (f *field) formFinding(odd form, predicate string, s strength) finding {
	where := f.where(func(x string) string { return fmt.Sprintf(formTests[odd], x) })
	return finding{f.path(), predicate, where, f.forms[odd].set, s}
}

// oddDates reports the messages that write a date in another way than most do.
func (f *field) oddDates() (found []finding) {
	usual := f.usualForm()
	if usual == formOther || f.forms[usual].count < minUsual || f.looksOptional() {
		return nil
	}
	for odd := range formCount {
		if count := f.forms[odd].count; odd != usual && count > 0 && 2*count <= f.forms[usual].count {
			predicate := fmt.Sprintf("is %s, and %s in %s", formPhrases[odd], formPhrases[usual], others(f.forms[usual].count))
			found = append(found, f.formFinding(odd, predicate, likely))
		}
	}
	return found
}

// newDates reports the messages that write a date in another way than the good ones do.
func (f *field) newDates(good *field) (found []finding) {
	usual := good.usualForm()
	if usual == formOther {
		return nil
	}
	for odd := range formCount {
		if departs(f.forms[odd].count, f.present.count, good.forms[odd].count, good.present.count) {
			predicate := fmt.Sprintf("is %s here, and %s in %s", formPhrases[odd], formPhrases[usual], inGood(good.forms[usual].count, good.present.count))
			found = append(found, f.formFinding(odd, predicate, certain))
		}
	}
	return found
}
