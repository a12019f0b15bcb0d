package egress

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParseRule(t *testing.T) {
	for given, want := range map[string]string{
		" API.Example.Test. ": "api.example.test", "get, Post  *.a.test:443, 8443": "GET,POST *.a.test:443,8443", "*": "*",
		"https://a.test/": "a.test:443", "http://a.test:81": "a.test:81", "postgres://db:5432": "db:5432", "bücher.test": "xn--bcher-kva.test",
		"2001:DB8::1": "[2001:db8::1]", "[::ffff:192.0.2.1]:80": "192.0.2.1:80", "[::1]:80": HostLoopback + ":80", "localhost:5432": HostLoopback + ":5432",
	} {
		same(t, given, must(ParseRule(given)).String(), want)
	}
	for given, says := range map[string]string{
		"": "one host", "a.test b.test": "methods", "a.test/path": "path", "10.0.0.0/8": "range", "a.test:0": "ports", "a.test:http": "ports",
		"a*.test": "in front", "*.192.0.2.1": "address", "0x7f.1": "decimal", "2130706433": "decimal", "127.0.0.01": "decimal", "0x7f000001": "decimal",
		"a..test": "name", "a!b.test": "name", "https://me:hunter2@a.test": "password", "ssh://a.test": "port",
	} {
		_, err := ParseRule(given)
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v does not mention %s", given, err, says)
		}
	}
}

func checkRule(t rapid.TB, s string) {
	r, err := ParseRule(s)
	if err != nil {
		return
	}
	if again, err := ParseRule(r.String()); err != nil || !reflect.DeepEqual(again, r) || !r.Within([]Rule{r}) {
		t.Fatalf("%q gives %#v, and then %#v, %v", s, r, again, err)
	}
}

func TestRulesReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkRule(t, rapid.StringMatching(`((get|PUT)(,HEAD)? )?(https://)?(\*\.)?([a-cü1.]{1,6}|\[::[0-9]\]|\*)(:[0-9]{1,5}(,80)?)?`).Draw(t, "rule"))
	})
}

func FuzzParseRule(f *testing.F) {
	f.Add("GET,POST *.a.test:443,8443")
	f.Add("https://[2001:db8::1]:80/")
	f.Fuzz(func(t *testing.T, s string) { checkRule(t, s) })
}

func TestWithin(t *testing.T) {
	outer := allow("*.a.test", "GET b.test:443", "POST b.test:443,80", "*:22", "db:5432").Rules
	for rule, within := range map[string]bool{
		"x.a.test": true, "*.x.a.test:443": true, "*.a.test": true, "a.test": false, "*.test": false, "x.a.test:81": false, "GET,POST b.test:443": true,
		"GET b.test": false, "b.test:443": false, "*:22": true, "*": false, "localhost:22": false, "db:22": false, "db:5432": true,
	} {
		same(t, rule, must(ParseRule(rule)).Within(outer), within)
	}
	db := Rule{Host: "DB", Ports: []int{5432}, Private: true}
	same(t, "private within public", db.Within(outer), false)
	same(t, "private within private", db.Within([]Rule{db}), true)
}

// Nothing is dialled here.
func TestAddresses(t *testing.T) {
	needs := func(addr string, admit ...string) class {
		var p Policy
		for _, prefix := range admit {
			p.Admit = append(p.Admit, netip.MustParsePrefix(prefix))
		}
		a := netip.MustParseAddr(addr)
		own := isOwn(a, []net.Addr{&net.IPNet{IP: net.IP{44, 0, 0, 9}, Mask: net.CIDRMask(24, 32)}})
		class, _ := (&compiled{forbidden: []netip.Addr{netip.MustParseAddr("44.0.0.7")}}).followedBy(p).needs(target{addr: a, own: own})
		return class
	}
	for want, list := range map[class]string{
		public: "44.0.0.1 ::ffff:44.0.0.1 64:ff9b::44.0.0.1 2002:2c00:1:: 2600::1 172.32.0.1 100.128.0.1",
		private: "127.9.9.9 ::1 10.0.0.1 172.31.0.1 192.168.0.1 100.64.0.1 198.18.0.1 240.0.0.1 fd12::1 fec0::1 ::ffff:127.0.0.1 ::127.0.0.1 " +
			"::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 2002:7f00:1:: 2001:0:2c00:1::80ff:fffe 2600::5efe:10.0.0.1 44.0.0.9 64:ff9b::44.0.0.9",
		never: "169.254.169.254 169.254.1.1 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe:: 2001:0:2c00:1::5601:5601 fe80::1%eth0 fd00:ec2::254 " +
			"100.100.100.200 168.63.129.16 0.0.0.0 0.1.2.3 :: 224.0.0.1 ff02::1 255.255.255.255 10.211.0.1 fd0b:e11a::1 44.0.0.7 2002:2c00:7::",
	} {
		for addr := range strings.FieldsSeq(list) {
			same(t, addr, needs(addr), want)
			same(t, addr+" with everything admitted", needs(addr, "0.0.0.0/0", "::/0") == never, want == never)
		}
	}
	same(t, "link-local, admitted", needs("169.254.1.1", "169.254.0.0/16"), public)
	same(t, "metadata inside it", needs("169.254.169.254", "169.254.0.0/16"), never)
	same(t, "forbidden, admitted", needs("44.0.0.7", "44.0.0.7/32"), never)
}

func TestFaultyPolicies(t *testing.T) {
	key := func(change func(*Credential)) Policy {
		p := withKey(Policy{}, "hunter2hunter2")
		change(&p.Credentials[0])
		return p
	}
	twice := withKey(Policy{}, realKey)
	twice.Credentials = append(twice.Credentials, twice.Credentials...)
	for says, p := range map[string]Policy{
		"exact host":     {Rules: []Rule{{Host: "*.test", Private: true}}},
		"no rule can":    {Rules: []Rule{{Host: "10.211.0.254", Private: true}}},
		"the proxy":      {Proxy: "http://me:hunter2%@a.test"},
		"admitted range": {Admit: []netip.Prefix{{}}},
		"any host":       key(func(c *Credential) { c.Hosts = []string{"*"} }),
		"line break":     key(func(c *Credential) { c.Value += "\n" }),
		"holds its":      key(func(c *Credential) { c.Placeholder = string(c.Value) }),
		"at least":       key(func(c *Credential) { c.Placeholder = "a" }),
		"cannot be told": twice,
	} {
		if err := p.Check(); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v does not mention %q, or shows a secret", err, says)
		}
	}
}

func TestSecretsDoNotShow(t *testing.T) {
	c := Credential{Value: "ghp_hunter2"}
	var shown strings.Builder
	fmt.Fprintf(&shown, "%v %+v %#v %s %q %s", c, c, c, c.Value, c.Value, must(json.Marshal(c)))
	slog.New(slog.NewJSONHandler(&shown, nil)).Info("", "value", c.Value, "credential", c)
	placeholder := Placeholder(c.Value)
	same(t, shown.String(), strings.Contains(shown.String()+placeholder, "hunter2"), false)
	same(t, "the shape", fmt.Sprint(placeholder[:4], len(placeholder)), "ghp_40")
	same(t, "each is new", placeholder == Placeholder(c.Value), false)
}

func TestALargePolicyIsRefused(t *testing.T) {
	for _, p := range []Policy{{Rules: make([]Rule, maxRules+1)}, {Credentials: make([]Credential, maxCredentials+1)}} {
		if err := p.Check(); !strings.Contains(fmt.Sprint(err), "at most 10000 rules and 256 credentials") {
			t.Errorf("got %v", err)
		}
	}
}
