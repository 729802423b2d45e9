package pattern

import "cmp"

// Service is what a client tried to reach, without what tells its replicas apart.
type Service struct {
	// Name is "" for an IP address, and for a host that is the message's own data.
	Name string
	Port string
	// Route is the service behind a gateway or a sidecar.
	Route string
}

func (s Service) String() string {
	name := s.Name
	if name == "" && s != (Service{}) {
		name = Placeholder
	}
	if s.Port != "" {
		name += ":" + s.Port
	}
	if s.Route != "" {
		name += "/" + s.Route
	}
	return name
}

// webPorts are those that unrelated services share.
var webPorts = wordSet("80 443 3000 5000 8000 8080 8443 50051")

// IsDistinct reports whether the name or the port would tell this service from another.
func (s Service) IsDistinct() bool {
	return s.isNamed() || s.Route != "" || s.Port != "" && !webPorts[s.Port]
}

func (s Service) isNamed() bool { return s.Name != "" && s.Name != "localhost" }

// ServiceIn finds the service in the texts of a chain of errors, which are given root first. The root
// often has only an IP address, and a wrapper the name. But a wrapper can also mention some other
// host, so a name counts only if its port is the one that was seen first.
func ServiceIn(texts []string, data Data) (found Service) {
	// These bound the work for one message, since each host is looked for in its body.
	const longest, mostPeers = 8 << 10, 16
	peers, subject := 0, ""
	for _, text := range texts {
		text = text[:min(len(text), longest)]
		for _, p := range peersIn(text) {
			if peers++; peers > mostPeers {
				return found
			}
			if p.socket != "" {
				return Service{Name: socketName(p.socket)} // Any host beside it is only there to make a URL.
			}
			subject = cmp.Or(subject, p.subject)
			s := Service{serviceName(p.host, text, data), p.port, routeOf(p.host, p.path, data)}
			switch {
			case p.subject != "":
			case found.Port != "" && s.Port != found.Port && (p.schemePort != found.Port || s.Port != ""):
			case !found.isNamed() && (s.isNamed() || found.Port == ""), s.Name == found.Name && s.Port != "":
				s.Route = cmp.Or(s.Route, found.Route)
				found = s
			case s.Name == found.Name || !found.isNamed():
				found.Route = cmp.Or(found.Route, s.Route)
			}
		}
	}
	if subject != "" && !found.isNamed() {
		found.Name = subject
	}
	return found
}
