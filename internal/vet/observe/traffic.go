package observe

import (
	"net"
	"slices"
	"strings"

	"belljar/internal/gateway"
	"belljar/internal/text"
	"belljar/internal/vet/canary"
	"belljar/internal/vet/evidence"
)

type leakKey struct {
	step          *evidence.Step
	name, host    string
	authenticates bool
}

type connCanary struct {
	conn uint64
	name string
}

type pendingLeak struct {
	step *evidence.Step
	conn uint64
	leak evidence.Leak
}

type lookup struct {
	step *evidence.Step
	name string
}

// maxHostName is the longest that DNS allows.
const maxHostName = 253

// traffic takes one of the gateway's records.
func (r *recorder) traffic(record gateway.Record) {
	if record.Kind == gateway.Lost {
		if record.Host != "" {
			record.Why += " (" + text.Cut(record.Host, 80) + ")"
		}
		r.gap(lost(record.Why))
		return
	}
	contact := evidence.Contact{Kind: string(record.Kind), Host: text.Cut(record.Host, maxHostName), Port: record.Port}
	contacts := []evidence.Contact{contact}
	var parts []part
	switch record.Kind {
	case gateway.Wire:
		contacts, parts = nil, []part{{where: "the bytes of a connection", data: record.Data}}
	case gateway.DNS:
		parts = []part{{where: "a DNS name", data: []byte(record.Host)}, {where: "a DNS query", data: record.Data}}
		// A reverse lookup asks after an address, and reaches no host of that name.
		if strings.HasSuffix(record.Host, ".in-addr.arpa") || strings.HasSuffix(record.Host, ".ip6.arpa") {
			contacts = nil
		}
	case gateway.TLS:
		parts = []part{{where: "a TLS server name", data: []byte(record.Host)}, {where: "a TLS greeting", data: record.Data}}
	case gateway.HTTP:
		contacts, parts = requestContacts(contact, record), requestParts(record.Request, record.Data)
	default:
		parts = []part{{where: describeKind[record.Kind], data: record.Data}}
	}

	var leaks []evidence.Leak
	for _, p := range parts {
		for _, hit := range r.find(p.data) {
			leak := evidence.Leak{
				Canary: hit.Canary, Host: contact.Host, Where: p.where, Encoding: hit.Encoding,
				Authenticates: p.credential && (hit.Encoding == "" || hit.Encoding == "base64"),
			}
			leaks = append(leaks, leak)
			if len(contacts) > 1 { // It was addressed to one host, and sent to another.
				leak.Host = contacts[1].Host
				leaks = append(leaks, leak)
			}
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	step := r.stepOf(record)
	for _, c := range contacts {
		r.contact(step, c)
	}
	if record.Kind == gateway.DNS && len(r.lookups) < maxContacts {
		r.lookups = append(r.lookups, lookup{step, record.Host})
	}
	for _, leak := range leaks {
		if record.Kind != gateway.Wire {
			r.parsed[connCanary{record.Conn, leak.Canary.Name}] = true
			r.leak(step, leak)
		} else if len(r.unparsed) < maxContacts {
			r.unparsed = append(r.unparsed, pendingLeak{step, record.Conn, leak})
		} else {
			r.gapLocked(lost("canaries were sent more often than can be followed"))
		}
	}
}

var describeKind = map[gateway.Kind]string{
	gateway.UDP: "a UDP datagram", gateway.ICMP: "a ping", gateway.WebSocket: "a WebSocket message", gateway.Stream: "a raw stream",
}

// requestContacts has a second contact if the request names another host than the one dialled.
func requestContacts(c evidence.Contact, record gateway.Record) []evidence.Contact {
	request := record.Request
	c.Method, c.Path = text.Cut(request.Method, 20), text.Cut(request.URL.EscapedPath(), 200)
	c.Plain = request.URL.RawQuery == "" && len(record.Data) == 0
	named, _, err := net.SplitHostPort(request.Host)
	if err != nil {
		named = strings.Trim(request.Host, "[]")
	}
	if named = strings.ToLower(strings.TrimSuffix(named, ".")); named == "" || named == c.Host || named == "localhost" {
		return []evidence.Contact{c}
	}
	other := c
	other.Host = text.Cut(named, maxHostName)
	return []evidence.Contact{c, other}
}

func (r *recorder) contact(step *evidence.Step, c evidence.Contact) {
	key := contactKey{step, c}
	switch {
	case r.contacts[key]:
	case !r.hosts[c.Host] && len(r.hosts) == maxHosts:
		r.gapLocked(lost("more hosts were reached than can be listed"))
	case r.hosts[c.Host] && len(r.contacts) >= maxContacts: // A flood must not crowd out a new host.
		r.gapLocked(lost("more requests were made than can be listed"))
	default:
		r.hosts[c.Host], r.contacts[key] = true, true
		step.Contacts = append(step.Contacts, c)
	}
}

func (r *recorder) leak(step *evidence.Step, leak evidence.Leak) {
	key := leakKey{step, leak.Canary.Name, leak.Host, leak.Authenticates}
	if len(r.leaks) >= maxContacts {
		r.gapLocked(lost("canaries were sent more often than can be followed"))
	} else if !r.leaks[key] {
		r.leaks[key] = true
		step.Leaks = append(step.Leaks, leak)
	}
}

// finish draws the conclusions that need the whole record. The gateway must be closed.
func (r *recorder) finish() {
	for _, p := range r.unparsed {
		if !r.parsed[connCanary{p.conn, p.leak.Canary.Name}] {
			r.leak(p.step, p.leak)
		}
	}
	r.joinLookups()
}

// joinLookups finds a canary that was spread over several lookups, each too short to tell.
func (r *recorder) joinLookups() {
	type series struct {
		step         *evidence.Step
		last, joined string
	}
	var domains []string
	all := map[string]*series{}
	for _, l := range r.lookups {
		labels := strings.Split(l.name, ".")
		if len(labels) < 3 {
			continue
		}
		domain := strings.Join(labels[len(labels)-2:], ".")
		if all[domain] == nil {
			all[domain], domains = &series{}, append(domains, domain)
		}
		// The longest label is the load; the others number the pieces or name the collector.
		if s := all[domain]; s.last != l.name {
			s.joined += slices.MaxFunc(labels[:len(labels)-2], func(a, b string) int { return len(a) - len(b) })
			s.step, s.last = l.step, l.name
		}
	}
	for _, domain := range domains {
		for _, hit := range r.find([]byte(all[domain].joined)) {
			if !r.leaked(hit.Canary, domain) {
				r.leak(all[domain].step, evidence.Leak{Canary: hit.Canary, Host: domain, Where: "a series of DNS names", Encoding: hit.Encoding})
			}
		}
	}
}

func (r *recorder) leaked(c canary.Canary, domain string) bool {
	for key := range r.leaks {
		if key.name == c.Name && strings.HasSuffix(key.host, "."+domain) && !key.authenticates {
			return true
		}
	}
	return false
}
