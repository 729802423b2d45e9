package pattern

import "strings"

// serviceName is a host without the numbers and hashes of its replicas, and without a tenant's name.
func serviceName(host, text string, data Data) string {
	if host == "" || data.hasHost(host) || isCustomersHost(host, text) {
		return ""
	}
	labels := strings.Split(host, ".")
	for i, label := range labels {
		switch {
		case i == 0 && len(labels) > 2 && data.hasCustomer(label):
			labels[i] = Placeholder
		case i == 0 && len(labels) > 2 && labels[1] == "execute-api":
			// AWS names each API by a hash, which all its replicas share.
		default:
			labels[i] = withoutReplica(label)
		}
	}
	if strings.HasPrefix(labels[0], "ip-"+Placeholder) || labels[0] == Placeholder && len(labels) == 1 {
		return "" // A machine's name, which says no more than its address.
	}
	return strings.ToLower(strings.Join(labels, "."))
}

// isCustomersHost goes by the sentence: each webhook has a host of its own, on the public internet.
func isCustomersHost(host, text string) bool {
	domain, dotted := lastLabel(host)
	if !dotted || privateDomains[domain] {
		return false
	}
	sentence, _, _ := strings.Cut(text, host)
	sentence = strings.ToLower(sentence)
	return strings.Contains(sentence, "webhook") || strings.Contains(sentence, "callback")
}

var privateDomains = wordSet("internal local localdomain lan corp svc consul")

// withoutReplica turns db-2, db02 and db-7d9f8b6c5-xkqzp into db-<*> and db<*>. The words after a
// short number stay, as in prod-1-payments. All that follows a hash goes, as the last part of a pod's
// name need have no digit.
func withoutReplica(label string) string {
	if !hasDigit(label) {
		return label
	}
	name := ""
	for at := 0; at < len(label); {
		part := label[at : at+span(label[at:], func(b byte) bool { return b != '-' && b != '_' })]
		stem, isFirst := span(part, isLetter), at == 0
		if !hasDigit(part) || isNameWithDigit(part, isFirst) || isRegion(label[:at], part) {
			name += part
		} else {
			isNumbered := stem >= 2 && consistsOf(part[stem:], isDigit) && (len(part) <= len("db02") || isFirst && len(part) < len("7d9f8b6c") || !consistsOf(part, isHexDigit))
			if !isNumbered {
				stem = 0
			}
			name += part[:stem] + Placeholder
			if digits := len(part) - stem; digits > 4 || digits > 2 && !isFirst {
				return name
			}
		}
		at += len(part)
		name += label[at:min(at+1, len(label))]
		at++
	}
	return name
}

// isNameWithDigit tells s3, b2b and web3js from a replica's number or hash.
func isNameWithDigit(part string, isFirst bool) bool {
	if roleOf(part).is(term) {
		return part != "db2" && part != "mysql2"
	}
	isInside := isLetter(part[0]) && isLetter(part[len(part)-1])
	return isInside && (len(part) == len("b2b") || isFirst && len(part) < 8 && !consistsOf(part, isHexDigit))
}

var (
	compassPoints = []string{"east", "west", "north", "south", "central", "eastus", "westus"}
	awsAreas      = wordSet("us eu ap sa ca me af il mx cn gov")
)

// isRegion reports whether a part ends the name of a cloud's region: eu-west-1, europe-west4 or eastus2.
// One region fails while the next works.
func isRegion(before, part string) bool {
	if len(part) > 1 {
		return hasAnySuffix(part[:len(part)-1], compassPoints)
	}
	words := strings.Split(before, "-")
	return len(words) >= 3 && awsAreas[words[len(words)-3]] && hasAnySuffix(words[len(words)-2], compassPoints)
}

// socketName is the path of a Unix socket without the numbers of processes and replicas.
func socketName(path string) string {
	if strings.Contains(path, postgresSocket) {
		return path // Its number is the server's port.
	}
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		labels := strings.Split(segment, ".")
		for j, label := range labels {
			labels[j] = withoutReplica(label)
		}
		segments[i] = strings.Join(labels, ".")
	}
	return strings.Join(segments, "/")
}

var (
	gatewayWords = wordSet("gateway apigateway gw apigw apim ingress proxy kong envoy traefik")
	daprBlocks   = wordSet("invoke state publish bindings secrets actors")
)

// routeOf is the part of a URL's path by which a gateway or Dapr's sidecar picks the service behind it.
// On any other host it is "", since there a path is one of the service's own endpoints.
func routeOf(host, path string, data Data) string {
	if path == "" {
		return ""
	}
	if rest, isDapr := strings.CutPrefix(path, "/v1.0/"); isDapr {
		if block, rest, _ := strings.Cut(rest, "/"); daprBlocks[block] {
			return withoutReplica(rest[:span(rest, inWord)])
		}
	}
	if !isGateway(host) {
		return ""
	}
	for segment := range strings.SplitSeq(path[1:], "/") {
		switch {
		case segment == "api", roleOf(segment).is(term), data.hasCustomer(segment):
		case isPlainName(segment), isGRPCService(segment):
			return segment
		default:
			return ""
		}
	}
	return ""
}

func isGateway(host string) bool {
	label, _, _ := strings.Cut(host, ".")
	for word := range strings.SplitSeq(label, "-") {
		if gatewayWords[word[:span(word, isLetter)]] {
			return true
		}
	}
	return false
}

// isGRPCService spots the shop.v1.Stock of /shop.v1.Stock/Get.
func isGRPCService(word string) bool {
	name, dotted := lastLabel(word)
	return dotted && isLower(word[0]) && len(name) > 1 && isUpper(name[0])
}

// isPlainName reports whether a word could be what a program calls a service: sms, DHL or stock-api,
// but not MUG-RED or an id.
func isPlainName(word string) bool {
	const longest = 40
	if word == "" || len(word) > longest || !isLetter(word[0]) || looksRandom(word) {
		return false
	}
	return consistsOf(word, isLetter) ||
		consistsOf(word, func(b byte) bool { return inWord(b) && !isUpper(b) }) && withoutReplica(word) == word
}
