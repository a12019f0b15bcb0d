package egress

import (
	"net/netip"
	"sync"
)

// class says what it takes to reach an address.
type class int

const (
	public class = iota
	// private needs a private rule or an admitted range.
	private
	// never is beyond any rule. It needs an admitted range that lies inside its own.
	never
)

type addressRange struct {
	netip.Prefix
	class class
	what  string
}

// specialRanges is searched in order.
var specialRanges = sync.OnceValue(func() (ranges []addressRange) {
	add := func(class class, what string, prefixes ...string) {
		for _, prefix := range prefixes {
			ranges = append(ranges, addressRange{netip.MustParsePrefix(prefix), class, what})
		}
	}
	add(never, "a cloud metadata address", "169.254.169.254/32", "169.254.170.2/32", "169.254.170.23/32", "100.100.100.200/32",
		"168.63.129.16/32", "192.0.0.192/32", "fd00:ec2::/64", "fd20:ce::254/128", "fd00:c1::a9fe:a9fe/128")
	add(never, "a link-local address", "169.254.0.0/16", "fe80::/10")
	add(never, "a multicast or broadcast address", "224.0.0.0/4", "255.255.255.255/32", "ff00::/8")
	add(never, "an unspecified address", "0.0.0.0/8", "::/128")
	add(never, "an address of the sandbox's own link", "10.211.0.0/24", "fd0b:e11a::/64")
	add(private, "a loopback address", "127.0.0.0/8", "::1/128")
	add(private, "a private address", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7", "fec0::/10")
	add(private, "a reserved address", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15", "198.51.100.0/24",
		"203.0.113.0/24", "240.0.0.0/4", "2001::/23", "2001:db8::/32", "3fff::/20", "64:ff9b:1::/48")
	add(public, "", "0.0.0.0/0", "2000::/3", "64:ff9b::/96")
	add(private, "a reserved address", "::/0")
	return ranges
})

func rangeOf(addr netip.Addr) addressRange {
	for _, r := range specialRanges() {
		if r.Contains(addr) {
			return r
		}
	}
	return addressRange{class: never, what: "no address"}
}

// spellings is an address with the IPv4 addresses that a tunnel or a translator would take it for.
func spellings(addr netip.Addr) []netip.Addr {
	addr = addr.Unmap().WithZone("")
	all, b := []netip.Addr{addr}, addr.As16()
	at := func(i int) netip.Addr { return netip.AddrFrom4([4]byte(b[i:])) }
	switch head := string(b[:12]); {
	case !addr.Is6() || addr.IsLoopback():
	case head[:2] == "\x20\x02": // 6to4
		all = append(all, at(2))
	case head[:4] == "\x20\x01\x00\x00": // Teredo
		all = append(all, at(4), netip.AddrFrom4([4]byte{^b[12], ^b[13], ^b[14], ^b[15]}))
	case head[:4] == "\x00\x64\xff\x9b", // NAT64
		head[:8] == "\x00\x00\x00\x00\x00\x00\x00\x00",                 // IPv4-compatible and translated
		head[8:] == "\x00\x00\x5e\xfe", head[8:] == "\x02\x00\x5e\xfe": // ISATAP
		all = append(all, at(12))
	}
	return all
}

// IsPublic says whether an address is one that any rule may reach.
func IsPublic(addr netip.Addr) bool {
	class, _ := classify(addr)
	return class == public
}

// classify gives the strictest class among an address's spellings.
func classify(addr netip.Addr) (worst class, what string) {
	for _, a := range spellings(addr) {
		if r := rangeOf(a); r.class > worst {
			worst, what = r.class, r.what
		}
	}
	return worst, what
}
