package php

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

// Update makes in Root the changes by which edited, which must be valid JSON, differs from the
// document's JSON. All that JSON does not show is kept: the visibility of properties, the types of keys and
// numbers, and which objects are one and the same. So a change to such an object shows wherever it stands.
func (d *Document) Update(edited []byte) error {
	before, err := d.JSON()
	if err != nil {
		return err
	}
	u := update{changes: map[*Value]Value{}}
	d.Root = u.value(d.Root, gjson.ParseBytes(before), gjson.ParseBytes(pretty.Ugly(edited)))
	for v, changed := range u.changes {
		*v = changed
	}
	return u.err
}

// update leaves the tree as it is until the end, since a value that is referred to is met more than
// once, and must match its old JSON each time.
type update struct {
	changes map[*Value]Value
	err     error
}

func (u *update) fail(err error) { u.err = cmp.Or(u.err, err) }

// value returns what takes the place of v, which is v itself unless it becomes another kind of thing.
func (u *update) value(v *Value, before, after gjson.Result) *Value {
	if same(before, after) {
		return v
	}
	target := v.Resolve()
	changed := *target
	switch {
	case before.Get(gjson.Escape(referenceField)).Exists() && v.isReference():
		return u.create(after)
	case !target.isContainer() && after.Type != gjson.JSON:
		changed.Kind, changed.Text = u.scalar(target, after)
		if v.Kind == SameObject || target.Kind == Enum {
			// PHP writes each enum case once and refers to it after that, but each place has its own value.
			return &Value{Kind: changed.Kind, Text: changed.Text, number: v.number}
		}
	case before.IsArray() && after.IsArray():
		changed.Members = u.items(target.Members, before.Array(), after.Array())
	case before.IsObject() && after.IsObject() && (target.Kind != Array) == (classOf(after) != ""):
		u.object(&changed, before, after)
	default:
		return u.create(after)
	}
	u.changes[target] = changed
	return v
}

// same allows for a transform that spells a string or a number in its own way.
func same(a, b gjson.Result) bool {
	return a.Raw == b.Raw || a.Type == gjson.String && b.Type == gjson.String && a.Str == b.Str ||
		a.Type == gjson.Number && b.Type == gjson.Number && a.Num == b.Num && strings.ContainsAny(a.Raw+b.Raw, ".eE")
}

func classOf(object gjson.Result) string { return object.Get(gjson.Escape(ClassField)).Str }

// scalar keeps a float a float and an enum an enum, as a typed property would refuse anything else.
func (u *update) scalar(old *Value, after gjson.Result) (Kind, string) {
	switch after.Type {
	case gjson.True:
		return Bool, "1"
	case gjson.False:
		return Bool, "0"
	case gjson.Number:
		if _, err := strconv.ParseInt(after.Raw, 10, 64); err == nil && old.Kind != Float {
			return Int, after.Raw
		}
		return Float, after.Raw
	case gjson.String:
		return u.text(old, after.Str)
	}
	return Null, ""
}

func (u *update) text(old *Value, text string) (Kind, string) {
	if old.Kind == Enum {
		class, _, _ := strings.Cut(old.Text, ":")
		if named, name, ok := strings.Cut(text, "::"); ok {
			class, text = named, name
		}
		return Enum, class + ":" + text
	}
	if !utf8.ValidString(old.Text) && strings.ContainsRune(text, utf8.RuneError) {
		u.fail(errors.New("a changed string has bytes that are not UTF-8, and they would be lost: set the whole of it"))
	}
	return String, text
}

// items pairs each new item with an old one that is the same, wherever that stood, and the rest in order.
func (u *update) items(old []Member, before, after []gjson.Result) []Member {
	places := map[string][]int{}
	for i, item := range before {
		places[item.Raw] = append(places[item.Raw], i)
	}
	items, kept := make([]Member, len(after)), make([]bool, len(old))
	for i, item := range after {
		if i < len(before) && same(before[i], item) && len(before) == len(after) {
			items[i], kept[i] = old[i], true
		}
	}
	for i, item := range after {
		for queue := places[item.Raw]; items[i].Value == nil && len(queue) > 0; queue = queue[1:] {
			if from := queue[0]; !kept[from] {
				items[i], kept[from] = old[from], true
			}
			places[item.Raw] = queue[1:]
		}
	}
	from := 0
	for i, item := range after {
		for from < len(old) && kept[from] {
			from++
		}
		switch {
		case items[i].Value != nil:
		case from < len(old):
			items[i].Value, kept[from] = u.value(old[from].Value, before[from], item), true
		default:
			items[i].Value = u.create(item)
		}
	}
	reindex(items)
	return items
}

func (u *update) object(v *Value, before, after gjson.Result) {
	old, names := v.fields()
	was, places := before.Map(), make(map[string]int, len(names))
	for i, name := range names {
		places[name] = i
	}
	class := classOf(after)
	var members []Member
	for key, value := range after.ForEach {
		i, known := places[key.Str]
		switch {
		case key.Str == ClassField && v.Kind != Array:
		case !known:
			members = append(members, u.member(v.Kind, key.Str, value))
		default:
			m := old[i]
			m.Value = u.value(m.Value, was[key.Str], value)
			if scope, name := m.scopeAndName(); scope == v.Class && v.Kind == Object && class != classOf(before) {
				m.Key = "\x00" + class + "\x00" + name
			}
			members = append(members, m)
		}
	}
	if class != classOf(before) {
		v.Class = class
	}
	switch {
	case v.Kind != Custom:
		v.Members = members
	case v.Inner != nil && len(members) == 1 && members[0].Key == "":
		v.Inner = members[0].Value
	case len(members) != 1 || !same(was[dataField], after.Map()[dataField]):
		u.fail(fmt.Errorf("the class %s serialises itself in a form of its own, which cannot be changed", v.Class))
	}
}

func (u *update) member(of Kind, key string, value gjson.Result) Member {
	n, err := strconv.ParseInt(key, 10, 64)
	return Member{Key: key, IsIndex: of == Array && err == nil && strconv.FormatInt(n, 10) == key, Value: u.create(value)}
}

// create makes a new value. An object's properties are public, which unserialize corrects by the class.
func (u *update) create(from gjson.Result) *Value {
	v := &Value{Kind: Array}
	switch {
	case from.IsArray():
		for _, item := range from.ForEach {
			v.Members = append(v.Members, Member{Value: u.create(item)})
		}
		reindex(v.Members)
	case from.IsObject():
		if v.Class = classOf(from); v.Class != "" {
			v.Kind = Object
		}
		for key, value := range from.ForEach {
			if key.Str == referenceField || key.Str == dataField {
				u.fail(fmt.Errorf("a value with %s cannot be moved or made anew", key.Str))
			}
			if key.Str != ClassField {
				v.Members = append(v.Members, u.member(v.Kind, key.Str, value))
			}
		}
	default:
		v.Kind, v.Text = u.scalar(v, from)
	}
	return v
}
