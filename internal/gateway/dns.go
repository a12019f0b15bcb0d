package gateway

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

// names hands out an address for each name. The addresses look public, so that a tool's guard
// against internal ones lets them by, but they exist only in this stack.
type names struct {
	mu    sync.Mutex
	index map[string]int
	list  []string
}

const maxNames = 250 * 250

func addressAt(i int) [4]byte { return [4]byte{44, 211, byte(i/250 + 1), byte(i%250 + 1)} }

func (n *names) address(name string) (addr [4]byte, ok bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	i, known := n.index[name]
	if !known {
		if i = len(n.list); i == maxNames {
			return addr, false
		}
		if n.index == nil {
			n.index = map[string]int{}
		}
		n.index[name], n.list = i, append(n.list, name)
	}
	return addressAt(i), true
}

// host is the name that addr was handed out for, or else addr itself.
func (n *names) host(addr netip.Addr) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if addr.Is4() {
		b := addr.As4()
		if i := (int(b[2])-1)*250 + int(b[3]) - 1; i >= 0 && i < len(n.list) && addressAt(i) == b {
			return n.list[i]
		}
	}
	return addr.String()
}

func canonical(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

// maxQuestions is more than any resolver asks at once. A packet has room for 10,000, which unpack to megabytes.
const maxQuestions = 16

// maxQuery has room for those, over TCP.
const maxQuery = 8 << 10

// questions reads no further than those. It returns none for what is not a query.
func questions(query []byte) (dnsmessage.Header, []dnsmessage.Question) {
	var parser dnsmessage.Parser
	head, err := parser.Start(query)
	if err != nil || binary.BigEndian.Uint16(query[4:]) > maxQuestions {
		return head, nil
	}
	asked, _ := parser.AllQuestions() // There are none if one is damaged.
	return head, asked
}

// resolve records a query and answers it. It returns nil for what is not a query.
func (g *Gateway) resolve(query []byte) []byte {
	head, asked := questions(query)
	if len(asked) == 0 {
		return nil
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: head.ID, Response: true, RecursionDesired: head.RecursionDesired, RecursionAvailable: true},
		Questions: asked,
	}
	for _, q := range asked {
		name := canonical(q.Name.String())
		addr, ok := [4]byte{127, 0, 0, 1}, true
		if name != "localhost" && !strings.HasSuffix(name, ".localhost") {
			g.record(Record{Kind: DNS, Host: name, Data: query})
			switch alias := g.Aliases[name]; {
			case g.policy != nil && !g.policy.Resolves(name):
				reply.RCode, ok = dnsmessage.RCodeNameError, false
			case alias.Is4():
				addr = alias.As4()
			default:
				if addr, ok = g.names.address(name); !ok && g.policy != nil {
					reply.RCode = dnsmessage.RCodeServerFailure
					g.policy.Refused(DNS, name, 0, fmt.Sprintf("%d names have been looked up already", maxNames))
				}
			}
		}
		if ok && q.Type == dnsmessage.TypeA {
			reply.Answers = append(reply.Answers, dnsmessage.Resource{
				Header: dnsmessage.ResourceHeader{Name: q.Name, Class: dnsmessage.ClassINET, TTL: 60},
				Body:   &dnsmessage.AResource{A: addr},
			})
		}
	}
	answer, err := reply.Pack()
	if err != nil {
		return nil
	}
	return answer
}

// serveDNS is DNS over TCP.
func (c *connection) serveDNS(conn net.Conn) {
	t := c.tap(conn)
	for {
		var size uint16
		if binary.Read(t, binary.BigEndian, &size) != nil || size > maxQuery {
			break
		}
		query := make([]byte, size)
		if _, err := io.ReadFull(t, query); err != nil {
			break
		}
		answer := c.resolve(query)
		if answer == nil {
			break
		}
		t.discard()
		_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...))
	}
	if c.policy == nil || c.policy.Record != nil {
		t.stream()
	}
}
