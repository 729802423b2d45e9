package config

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// schemeAliases are the names that Celery, MassTransit, Enqueue and others have for the two schemes.
var schemeAliases = map[string]string{
	"pyamqp": "amqp", "librabbitmq": "amqp", "rabbitmq": "amqp", "phpamqplib": "amqp", "amqp+lib": "amqp", "amqp+ext": "amqp", "amqp+bunny": "amqp",
	"rabbitmqs": "amqps", "phpamqplibs": "amqps", "amqp+ssl": "amqps", "amqps+lib": "amqps", "amqps+ext": "amqps",
}

// fromConnectionString turns the "host=a,b;virtualHost=shop;username=ops" of EasyNetQ and NServiceBus
// into a URL for each host. It returns nil for any other text.
func fromConnectionString(text string) (urls []string) {
	parts := map[string]string{}
	var options []string
	for part := range strings.SplitSeq(text, ";") {
		name, value, _ := strings.Cut(part, "=")
		key, value := optionKey(name), strings.TrimSpace(value)
		if slices.Contains([]string{"host", "port", "virtualhost", "username", "password"}, key) {
			parts[key] = value
		} else if key != "" {
			options = append(options, strings.TrimSpace(part))
			parts["tls"] = cmp.Or(parts["tls"], tlsSwitch(key, value))
		}
	}
	if first, _, _ := strings.Cut(text, "="); parts["host"] == "" || strings.Contains(first, "://") {
		return nil
	}
	for host := range strings.SplitSeq(parts["host"], ",") {
		u := url.URL{Scheme: cmp.Or(parts["tls"], "amqp"), Host: strings.TrimSpace(host)}
		if _, port, _ := splitHost(u.Host); port == "" && parts["port"] != "" {
			u.Host += ":" + parts["port"]
		}
		if password, ok := parts["password"]; ok {
			u.User = url.UserPassword(cmp.Or(parts["username"], guest), password)
		} else if parts["username"] != "" {
			u.User = url.User(parts["username"])
		}
		urls = append(urls, u.String()+"/"+escapeVhost(parts["virtualhost"])+"?"+strings.Join(options, "&"))
	}
	return urls
}

// tlsSwitch returns "amqps" for an option that turns TLS on.
func tlsSwitch(key, value string) string {
	if slices.Contains(tlsSwitches, key) && !isOff(strings.ToLower(value)) {
		return "amqps"
	}
	return ""
}

func escapeVhost(vhost string) string { return strings.ReplaceAll(url.PathEscape(vhost), "@", "%40") }
