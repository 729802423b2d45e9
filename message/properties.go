package message

import (
	"strconv"
	"time"
)

// Texts points to each property that is a text, by its snake_case name.
func (p *Properties) Texts() map[string]*string {
	return map[string]*string{
		"content_type": &p.ContentType, "content_encoding": &p.ContentEncoding, "correlation_id": &p.CorrelationID,
		"reply_to": &p.ReplyTo, "expiration": &p.Expiration, "message_id": &p.MessageID, "type": &p.Type,
		"user_id": &p.UserID, "app_id": &p.AppID,
	}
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
