package cli

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"

	"belljar/internal/egress"
	"belljar/internal/text"
)

// maxNotices bounds what a guest can make us print.
const maxNotices = 20

// notices are our own lines among a guest's output.
type notices struct {
	to io.Writer
	// raw says that the terminal does not return to the margin by itself.
	raw bool

	mu   sync.Mutex
	said map[string]bool
}

func (n *notices) say(message string) {
	end := "\n"
	if n.raw {
		end = "\r\n"
	}
	fmt.Fprint(n.to, "belljar: "+text.Line(text.Cut(message, 1000))+end)
}

func (n *notices) once(message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.said[message] || len(n.said) > maxNotices {
		return
	}
	if n.said == nil {
		n.said = map[string]bool{}
	}
	if n.said[message] = true; len(n.said) > maxNotices {
		message = "more was refused than is shown here; --network-log FILE records it all"
	}
	n.say(message)
}

// decided tells of what was refused, or failed, with the flags that would allow it.
func (n *notices) decided(d egress.Decision) {
	if d.Allowed && d.Reason == "" {
		return
	}
	what := text.Cut(d.Host, 255)
	if d.Port != 0 {
		what = net.JoinHostPort(what, strconv.Itoa(d.Port))
	}
	if d.Method != "" {
		what = text.Cut(d.Method, 20) + " " + what
	}
	if d.Allowed {
		n.once(what + ": " + d.Reason)
		return
	}
	message := "refused " + what + ": " + d.Reason
	if flags := flagsToAllow(d); len(flags) > 0 {
		message += "; to allow it, add " + strings.Join(flags, " ")
	}
	n.once(message)
}

// flagsToAllow offers only what parses as a rule or an address, since the user will paste it into a shell.
func flagsToAllow(d egress.Decision) (flags []string) {
	addr, err := netip.ParseAddr(d.Address)
	// A name is resolved only once a rule allows it, and a second rule could undo that one's methods.
	allowed := err == nil && d.Private && d.Host != d.Address && d.Host != egress.HostLoopback
	if rule, err := egress.ParseRule(d.Rule); err == nil && !allowed {
		if written := rule.String(); strings.ContainsAny(written, " *[") {
			flags = append(flags, "--allow-host '"+written+"'")
		} else {
			flags = append(flags, "--allow-host "+written)
		}
	}
	switch {
	case d.Private && err == nil:
		flags = append(flags, "--admit "+addr.Unmap().WithZone("").String())
	case d.Private && d.Host == egress.HostLoopback:
		flags = append(flags, "--admit 127.0.0.1")
	}
	return flags
}
