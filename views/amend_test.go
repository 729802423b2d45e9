package views

import (
	"reflect"
	"testing"

	"github.com/acemq/acemq-tui/internal/triage/edit"
)

func TestAnArrowComputesOrRenamesUnlessItIsInAValue(t *testing.T) {
	for typed, want := range map[string]edit.Spec{
		"zip -> code":           {Rename: []string{"zip=code"}},
		"low<-body.n == -1":     {Compute: []string{"low=body.n == -1"}},
		"amounts+<-[body.n]":    {Compute: []string{"amounts+=[body.n]"}},
		"route=a->b":            {Set: []string{"route=a->b"}},
		`["a->b"]=x`:            {Set: []string{`["a->b"]=x`}},
		"headers.note=see <- x": {SetHeader: []string{"note=see <- x"}},
	} {
		if got := withEdit(edit.Spec{}, typed); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", typed, got)
		}
	}
}
