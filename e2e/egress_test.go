package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
)

// guestShell is one sandbox that a test tries many things in.
type guestShell struct {
	*process
	keys io.WriteCloser
	done int
}

func (m *machine) openShell(flags ...string) *guestShell {
	p := m.command(slices.Concat([]string{"run", "-i"}, flags, []string{"--", "sh"})...)
	s := &guestShell{process: p, keys: built(p.StdinPipe())}
	p.start()
	s.do(`get() { curl -sS --max-time 60 "$@"; }`)
	return s
}

// do runs a script, and returns all that it printed.
func (s *guestShell) do(script string) string {
	s.m.Helper()
	s.done++
	from, mark := len(s.stdout.String()), fmt.Sprintf("<end %d>", s.done)
	built(fmt.Fprintf(s.keys, "{ %s\n} </dev/null 2>&1; printf '%s'\n", script, mark))
	s.untilPrinted(mark)
	return strings.TrimSpace(strings.TrimSuffix(s.stdout.String()[from:], mark))
}

func (s *guestShell) prints(script, want string) {
	s.m.Helper()
	equal(s.m.T, script, s.do(script), want)
}

// fails checks that a request gets no good answer.
func (s *guestShell) fails(request string) {
	s.m.Helper()
	s.prints("get -f "+request+" 2>/dev/null || echo failed", "failed")
}

func (s *guestShell) untilTold(words string) {
	s.m.Helper()
	s.until("it told of "+words, func() bool { return strings.Contains(s.stderr.String(), words) })
}

func (s *guestShell) end() result {
	s.m.Helper()
	must(s.m.T, s.keys.Close())
	return s.wait().exits(0)
}

// python is a command that runs a script with no single quote in it.
func python(script string) string { return "python3 -c '" + script + "'" }

func resolves(name string) string {
	return python(`import socket; socket.getaddrinfo("`+name+`", 443)`) + " 2>/dev/null && echo yes || echo no"
}

// decisions reads a network log, as lines like "refused dns a.test".
func (m *machine) decisions(name string) (all []string) {
	for line := range strings.Lines(m.read(name)) {
		var d struct {
			Version                          int
			Allowed                          bool
			Time, Kind, Host, Method, Reason string
			Credentials                      []string
		}
		must(m.T, json.Unmarshal([]byte(line), &d))
		if d.Version != 1 || d.Time == "" || !d.Allowed && d.Reason == "" {
			m.Errorf("the log has %s", line)
		}
		verdict := "refused"
		if d.Allowed {
			verdict = "allowed"
		}
		all = append(all, strings.Join(strings.Fields(strings.Join(append([]string{verdict, d.Kind, d.Method, d.Host}, d.Credentials...), " ")), " "))
	}
	return all
}

func TestEgressAllowsOnlyWhatRulesName(t *testing.T) {
	u := newUpstream(t)
	if u == nil {
		return
	}
	u.name("six.test", publicAddress6)
	u.serveTCP(7000, func(conn net.Conn) { _, _ = fmt.Fprint(conn, "got ", string(built(io.ReadAll(conn)))) })
	u.serveTCP(7001, func(conn net.Conn) {
		fmt.Fprint(conn, "220 ready\n")
		line, _ := bufio.NewReader(conn).ReadString('\n')
		fmt.Fprint(conn, "250 ", line)
	})
	s := u.openShell("--network-log", "log", "--allow-host", "a.test", "--allow-host", "*.wild.test", "--allow-host", "ports.test:8443",
		"--allow-host", "GET,HEAD read.test", "--allow-host", "raw.test:7000,7001", "--allow-host", "six.test", "--allow-host", spareAddress+":8080")

	s.prints("env | grep -ci proxy", "0")
	for _, url := range []string{"http://a.test", "https://a.test", "https://x.y.wild.test", "https://ports.test:8443", "https://read.test", "https://six.test", "http://" + spareAddress + ":8080"} {
		s.prints("get "+url, "hello from "+url[strings.Index(url, "//")+2:])
	}
	s.prints("get -X POST https://a.test", "hello from a.test")
	s.prints(python(`import socket
s = socket.create_connection(("raw.test", 7000)); s.sendall(b"\x01raw"); s.shutdown(socket.SHUT_WR); print(s.makefile("rb").read())
s = socket.create_connection(("raw.test", 7001)); f = s.makefile(); print(f.readline(), end=""); s.sendall(b"hi\n"); print(f.readline())`), "b'got \\x01raw'\n220 ready\n250 hi")

	requests, connections := len(u.requests()), u.connections()
	for _, name := range []string{"other.test", "data.a.test", "wild.test", "notwild.test", "a.test.other.test"} {
		s.prints(resolves(name), "no")
	}
	s.fails("https://other.test")
	s.fails("https://a.test:8443")
	s.fails("https://ports.test")
	s.fails("-X POST https://read.test")
	s.fails("-X DELETE http://read.test")
	s.fails("http://" + publicAddress + ":8080")
	s.fails("--resolve other.test:443:" + publicAddress + " https://other.test")
	// An allowed name is no door to another site at its address.
	s.fails("--connect-to other.test:443:a.test:443 https://other.test")
	s.fails("-H 'Host: other.test' http://a.test")
	s.fails("-H 'Host: other.test' https://read.test")
	s.fails("--http1.1 -H 'Host: other.test' https://read.test")
	s.prints("get http://a.test --next -fs -H 'Host: other.test' http://a.test 2>/dev/null", "hello from a.test")
	// Nor is the real DNS server a way out.
	s.do(python(`import socket
socket.socket(type=socket.SOCK_DGRAM).sendto(b"\0\1\1\0\0\1\0\0\0\0\0\0\4leak\4test\0\0\1\0\1", ("` + publicAddress + `", 53))`))
	s.prints(resolves("unused.wild.test"), "yes")
	told := s.end().stderr

	equal(t, "requests that arrived since", len(u.requests())-requests, 1)
	equal(t, "connections", u.connections(), connections)
	equal(t, "names looked up", u.lookups(), []string{"a.test", "ports.test", "raw.test", "read.test", "six.test", "x.y.wild.test"})
	contains(t, told, "--allow-host a.test:8443", "--allow-host 'POST read.test")
	equal(t, "times told of one name", strings.Count(told, "refused wild.test"), 1)
	contains(t, strings.Join(u.decisions("log"), "\n")+"\n", "allowed dns a.test\n", "refused dns other.test\n", "allowed tls a.test\n",
		"allowed tcp raw.test\n", "allowed http GET read.test\n", "refused http POST read.test\n")
}

func TestEgressRefusesNamesThatLeadInside(t *testing.T) {
	u := newUpstream(t)
	if u == nil {
		return
	}
	u.setenv("BELLJAR_METADATA", metadata+","+spareAddress)
	local, err := net.Listen("tcp", ":8080")
	must(t, err)
	defer local.Close()
	go func() {
		for conn, err := local.Accept(); err == nil; conn, err = local.Accept() {
			record(u, &u.accepted, "the machine at "+conn.LocalAddr().String())
			_ = conn.Close()
		}
	}()
	inside := map[string]string{
		"private": privateAddress, "mapped": "::ffff:" + privateAddress, "loopback": "127.0.0.1", "loopback6": "::1", "mapped-loopback": "::ffff:127.0.0.1",
		"zero": "0.0.0.0", "own": ownAddress, "sentinel": sentinel, "metadata": metadata, "mapped-metadata": "::ffff:" + metadata, "forbidden": spareAddress,
	}
	s := u.openShell("--allow-host", "*.in.test:8080", "--allow-host", privateAddress+":8080")
	for name, address := range inside {
		u.name(name+".in.test", address)
		s.fails("http://" + name + ".in.test:8080")
		contains(t, strings.Join(u.lookups(), " "), name+".in.test")
	}
	s.fails("http://" + privateAddress + ":8080")
	s.fails("'http://[::ffff:" + privateAddress + "]:8080'")
	equal(t, "connections", u.connections(), nil)
	// A name is checked each time that it is dialled.
	s.prints("get http://turns.in.test:8080", "hello from turns.in.test:8080")
	u.name("turns.in.test", privateAddress)
	s.do("get http://turns.in.test:8080")
	equal(t, "connections", u.connections(), []string{publicAddress + ":8080"})
	told := s.end().stderr
	contains(t, told, "--admit "+privateAddress)
	lacks(t, told, "--admit "+sentinel, "--admit "+metadata, "--admit "+spareAddress)

	s = u.openShell("--allow-host", "*.in.test:8080", "--admit", "10.0.0.0/8", "--admit", sentinel, "--admit", spareAddress)
	s.prints("get http://private.in.test:8080", "hello from private.in.test:8080")
	for _, name := range []string{"loopback", "own", "sentinel", "metadata", "forbidden"} {
		s.fails("http://" + name + ".in.test:8080")
	}
	s.fails("http://" + privateAddress + ":8080") // Admitting a range allows no host.
	s.end()
	equal(t, "connections", u.connections(), []string{privateAddress + ":8080", publicAddress + ":8080"})
}

// save writes a file as editors do, by renaming a new one over it.
func (m *machine) save(name, content string) {
	must(m.T, os.Rename(m.write(name+"~", content), m.path(name)))
}

func TestEgressFollowsItsPolicyFile(t *testing.T) {
	u := newUpstream(t)
	if u == nil {
		return
	}
	u.name("db.test", privateAddress)
	u.name("next-door.test", privateAddress)
	s := u.openShell("--policy", u.write("policy.yaml", "version: 1\nhosts:\n  - old.test\n"), "--allow-host", "flag.test")
	s.prints("get https://old.test", "hello from old.test")
	s.fails("https://new.test")

	u.save("policy.yaml", "version: 1\nhosts:\n  - new.test\n  - next-door.test:8080\n  - {host: db.test, ports: [8080], private: true}\n")
	s.until("the new rule held", func() bool { return s.do("get https://new.test") == "hello from new.test" })
	s.fails("https://old.test")
	s.prints("get https://flag.test", "hello from flag.test")
	s.prints("get http://db.test:8080", "hello from db.test:8080")
	s.fails("http://db.test")
	s.fails("http://next-door.test:8080")

	u.save("policy.yaml", "version: 1\nhost:\n  - old.test\n")
	s.untilTold("the last good rules stay")
	s.prints("get https://new.test", "hello from new.test")
	s.fails("https://old.test")
	contains(t, s.end().stderr, "policy.yaml:2:", "did you mean `hosts`")
}

func TestEgressInAnImage(t *testing.T) {
	u := newUpstream(t)
	if u == nil {
		return
	}
	u.setenv("KEY", realKey)
	image := u.folder("image", newContainerImage(object{}, systemLayer("sh", "curl")).layout())
	r := u.sh(`curl -sS https://a.test; curl -sS -H "X-Key: $KEY" https://api.test; curl -s https://other.test`, "--image", image, "--allow-host", "a.test", "--secret", "KEY=api.test")
	equal(t, "answers", r.exits(6, "--allow-host other.test").stdout, "hello from a.testhello from api.test")
	equal(t, "the key", u.last().header.Get("X-Key"), realKey)
}

func TestEgressNoticesAreFewAndFitATerminal(t *testing.T) {
	m := newMachine(t)
	script := python(`import socket
s = socket.socket(type=socket.SOCK_DGRAM); s.settimeout(60)
for name in [b"\x1b[2J$(id)"] + [b"n%d" % i for i in range(50)]:
    s.sendto(b"\0\1\1\0\0\1\0\0\0\0\0\0" + bytes([len(name)]) + name + b"\4test\0\0\1\0\1", ("10.211.0.1", 53)); s.recv(512)`)
	screen := m.shell(script, "-it", "--network-log", "log").startOnTerminal(24, 80).wait().exits(0, "--allow-host n0.test", "more was refused").stdout
	equal(t, "lines", strings.Count(screen, "\n"), 21)
	equal(t, "lines that return to the margin", strings.Count(screen, "\r\n"), 21)
	lacks(t, screen+m.read("log"), "\x1b")
	equal(t, "decisions", len(m.decisions("log")), 51)
}

func TestBadNetworkFlags(t *testing.T) {
	m := newMachine(t)
	m.setenv("KEY", realKey)
	m.write("shared/key", realKey)
	m.write("shared/policy.yaml", "version: 1\n")
	must(t, os.Symlink(m.write("plain.yaml", "version: 1\n"), m.path("shared/link.yaml")))
	m.write("filed.yaml", "credentials:\n  KEY: {hosts: [a.test], file: "+m.path("shared/key")+"}\n")
	for flags, want := range map[string]string{
		"--allow-host a.test/path":                           "not a path",
		"--allow-host a.test:0":                              "from 1 to 65535",
		"--secret KEY":                                       "API_KEY=api.example.com",
		"--secret KEY=" + realKey:                            "API_KEY=api.example.com",
		"--secret OTHER=" + realKey:                          "the value stays in your variable",
		"--secret " + realKey + "=a.test":                    "API_KEY=api.example.com",
		"--mount shared:guarded --policy shared/policy.yaml": "rewrite its own rules",
		"--secret KEY=*":                                     "come hosts",
		"--secret UNSET=a.test":                              "export it first",
		"--admit 10/8":                                       "like 10.0.0.0/8",
		"--proxy ftp://me:" + realKey + "@a.test":            "socks5://",
		"--policy missing.yaml":                              "check the path",
		"--network-log missing/log":                          "a file that you can write",
		"--mount shared:rw --policy shared/policy.yaml":      "rewrite its own rules",
		"--mount shared:rw --policy shared/link.yaml":        "rewrite its own rules",
		"--mount shared --policy filed.yaml":                 "could read the value of KEY",
	} {
		r := m.sh("echo ran", strings.Fields(flags)...)
		r.refuses(125, want)
		lacks(t, r.stderr, realKey)
	}
}
