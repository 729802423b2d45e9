package message

import (
	"slices"
	"strconv"
	"time"
)

// Texts points to each property that is a text, by its snake_case name.
func (p *Properties) Texts() map[string]*string {
	all := map[string]*string{}
	for _, text := range p.texts() {
		all[text.name] = text.value
	}
	return all
}

// IsNativeProperty reports whether the property of this name is one of the NativeProperties.
func IsNativeProperty(name string) bool {
	return slices.Contains([]string{"subject", "to", "reply_to_group_id", "group_sequence", "absolute_expiry_time"}, name)
}

// AsText has every property as an operator writes it, by its snake_case name. An absent one is empty.
func (p *Properties) AsText() map[string]string {
	all := map[string]string{"delivery_mode": "", "priority": "", "timestamp": ""}
	for name, value := range p.Texts() {
		all[name] = *value
	}
	if p.DeliveryMode != 0 {
		all["delivery_mode"] = strconv.Itoa(int(p.DeliveryMode))
	}
	if p.Priority != 0 {
		all["priority"] = strconv.Itoa(int(p.Priority))
	}
	if at := p.Timestamp.UTC(); at.Year() < 0 || at.Year() > 9999 {
		// Some publishers write milliseconds, which gives a year that RFC 3339 cannot hold.
		all["timestamp"] = strconv.FormatInt(at.Unix(), 10)
	} else if !at.IsZero() {
		all["timestamp"] = at.Format(time.RFC3339)
	}
	return all
}
