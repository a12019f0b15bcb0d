package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// memoryCap is below what the bombs take if they are expanded. Deep source in five languages comes closest.
const memoryCap = 640 << 20

// capped runs belljar, and fails if it or a helper grows past memoryCap. The kernel's limit, which
// also counts what Go only reserves, keeps a failure from taking the machine's memory.
func (m *machine) capped(args ...string) result {
	m.Helper()
	m.setenv("GOMAXPROCS", "2") // The audit reads a file on each core.
	p := m.command(args...)
	// A child's peak starts at that of the tests' own process, but a grandchild's does not.
	const measure = `import resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
code = subprocess.call(sys.argv[2:])
open(sys.argv[1], "w").write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(code)`
	p.Path, p.Args = built(exec.LookPath("python3")), append([]string{"python3", "-c", measure, m.path("peak")}, p.Args...)
	r := p.start().wait()
	r.args = args
	lacks(m.T, r.stderr, "goroutine ", "out of memory")
	m.withinCap(fmt.Sprint(args), m.read("peak"))
	return r
}

func (m *machine) withinCap(what, kibibytes string) {
	m.Helper()
	var peak int64
	built(fmt.Sscan(kibibytes, &peak))
	if m.Logf("%s took %d MiB", what, peak>>10); peak<<10 > memoryCap {
		m.Errorf("%s took more than %d MiB", what, memoryCap>>20)
	}
}

func nested(open, shut string, depth int) string {
	return strings.Repeat(open, depth) + strings.Repeat(shut, depth)
}

// aliasBomb is YAML that expands to 10¹² values.
func aliasBomb() string {
	text := "a0: &a0 x\n"
	for i := range 12 {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	return text
}

func TestBombsAreRefusedUnderACap(t *testing.T) {
	m := newMachine(t)
	m.capped("vet", m.write("bomb.tgz", string(bomb()))).refuses(2, "2 GiB")
	m.capped("vet", m.write("deep.zip", string(zipped(files{strings.Repeat("a/", 65) + "a": ""})))).refuses(2, "deep.zip")
	zeros := gzipped(make([]byte, 1<<20))
	for name, page := range map[string]http.HandlerFunc{
		"endless": endless("application/json", `{"readme":"`, "x"),
		"kept":    endless("application/json", `{"versions":{`, `"1.0.#":{"bin":"`+strings.Repeat("x", 1<<20)+`"},`),
		"tiny":    endless("application/json", `{"versions":{`, `"1.0.#":{},`),
		"packed": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(bytes.Repeat(zeros, 3<<10))
		},
		"deep": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"a":`+nested("[", "]", 1<<20)+"}") },
	} {
		m.registry.handle("/npm/"+name, page)
		m.capped("vet", "npm:"+name).refuses(2, name)
	}
	m.registry.handle("/npm/most", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"versions":{"0.0.0":{}`)
		for i := range 127 {
			fmt.Fprintf(w, `,"1.0.%d":{"bin":"%s"}`, i, strings.Repeat("x", 1<<20))
		}
		fmt.Fprint(w, "}}")
	})
	m.capped("vet", "npm:most@2").refuses(2, "no version")
}

// endless answers with start, and then with unit for ever. A # in it counts up.
func endless(kind, start, unit string) http.HandlerFunc {
	if !strings.Contains(unit, "#") {
		unit = strings.Repeat(unit, 1+4096/len(unit))
	}
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind)
		_, err := io.WriteString(w, start)
		for i := 0; err == nil; i++ {
			_, err = io.WriteString(w, strings.Replace(unit, "#", strconv.Itoa(i), 1))
		}
	}
}

func TestEndlessListingsAreRefusedUnderACap(t *testing.T) {
	m := newMachine(t)
	m.setenv("HF_ENDPOINT", m.registry.URL)
	m.setenv("CARGO_HOME", m.folder("cargo", files{
		"config.toml": "[source.crates-io]\nreplace-with = 'mirror'\n[registries.mirror]\nindex = 'sparse+" + m.registry.URL + "/index/'\n",
	}))
	for _, test := range []struct {
		target, path string
		page         http.HandlerFunc
		says         string
	}{
		{"pypi:long", "/simple/long/", endless("application/json", `{"files":[{"url":"`, "x"), "8 MiB"},
		{"pypi:tiny", "/simple/tiny/", endless("application/json", `{"files":[`, "{},"), "128 MiB"},
		{"pypi:tag", "/simple/tag/", endless("text/html", `<a href="`, "x"), "1 MiB"},
		{"pypi:links", "/simple/links/", endless("text/html", "", `<a href="links-#.zip">`), "128 MiB"},
		{"crates:long", "/index/lo/ng/long", endless("text/plain", `{"name":"`, "x"), "64 MiB"},
		{"hf:o/long", "/api/models/o/long/revision/main", endless("application/json", `{"sha":"`, "x"), "listing"},
		{"hf:o/tiny", "/api/models/o/tiny/revision/main", endless("application/json", `{"siblings":[`, "{},"), "listing"},
		{"hf:o/many", "/api/models/o/many/revision/main", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"sha":"%040d","siblings":[{"rfilename":"a.py"}`, 0)
			for i := range 5000 {
				fmt.Fprintf(w, `,{"rfilename":"%d.py"}`, i)
			}
			fmt.Fprint(w, "]}")
		}, "5000 files"},
	} {
		m.registry.handle(test.path, test.page)
		m.capped("vet", test.target).refuses(2, test.says)
	}
}

func TestEndlessPagesOfToolsEndUnderACap(t *testing.T) {
	m := newMachine(t)
	for gap, tool := range map[string]string{
		"never end":          `{"name":"a"}`,
		"more than 1000":     `{"name":"a#"}`,
		"larger than 32 MiB": `{"name":"a#","padding":"` + strings.Repeat("x", 4<<20) + `"}`,
	} {
		var pages atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body := built(io.ReadAll(r.Body))
			var asked struct {
				ID     json.RawMessage
				Method string
			}
			if _ = json.Unmarshal(body, &asked); asked.Method != "tools/list" {
				r.Body = io.NopCloser(bytes.NewReader(body))
				new(farServer).ServeHTTP(w, r)
				return
			}
			page := fmt.Sprint(pages.Add(1))
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"tools":[%s],"nextCursor":%q}}`, asked.ID, strings.Replace(tool, "#", page, 1), page)
		}))
		t.Cleanup(server.Close)
		contains(t, m.capped("vet", server.URL+"/mcp", "--json").stdout, gap)
	}
}

func TestDeepFilesAreLeftUnreadUnderACap(t *testing.T) {
	m := newMachine(t)
	const depth = 400_000
	lists, calls := nested("[", "]", depth), nested("f(", ")", depth)
	code := files{"deep.js": calls, "deep.py": calls, "deep.go": "package a\nvar a = " + calls, "deep.sh": nested("$(", ")", depth), "deep.rs": "fn a() {" + calls + "}"}
	target := m.folder("target", nodeServer(harmless).with(code).with(files{
		"package-lock.json": lists, "pnpm-lock.yaml": aliasBomb(), "uv.lock": "a = " + lists, "Cargo.toml": "a = " + lists,
		"line.js": "//" + strings.Repeat("x", 4<<20),
	}))
	out := m.capped("vet", target, "--static-only", "--json").exits(0).stdout
	_, unread, _ := strings.Cut(out, `"unread"`)
	for name := range code {
		contains(t, unread, name)
	}
	for name, content := range map[string]string{"package.json": `{"a":` + lists + "}", "pyproject.toml": "a = " + lists} {
		m.capped("vet", m.folder("of-"+name, files{name: content}), "--static-only").refuses(2, name)
	}
	junk := string(make([]byte, 4<<20))
	long := m.folder("long", nodeServer(harmless).with(files{"junk.js": junk, "junk.py": junk, "long.rs": ""}))
	must(t, os.Truncate(long+"/long.rs", 48<<20+1))
	contains(t, m.capped("vet", long, "--static-only", "--json").stdout, "junk.js", "junk.py", "first 48 MiB")
}

func TestLargeDocumentsAreRefusedUnderACap(t *testing.T) {
	m := newMachine(t)
	m.capped("verify", "/dev/zero").refuses(2, "larger than")
	for name, content := range map[string]string{
		"deep.json": `{"verdict":` + nested("[", "]", 1<<20) + "}",
		"wide.json": `{"version":1,"verdict":"pass","findings":[` + strings.Repeat("{},", 10<<20) + "{}]}",
	} {
		m.write(name, content)
		m.capped("verify", name).refuses(2, "report")
		m.capped("show", name).refuses(2, "report")
	}
	m.capped("verify", "deep.json", "--jwks", "wide.json").refuses(2, "names and values")
	for name, content := range map[string]string{
		"deep.yaml": "a: " + nested("[", "]", 400_000), "aliases.yaml": aliasBomb(), "long.yaml": "a: " + strings.Repeat("x", 5<<20),
	} {
		m.capped("serve", "--listen", "127.0.0.1:0", "--config", m.write(name, content)).refuses(2, name)
		m.capped("run", "--policy", name, "--", "true").refuses(125, name)
	}
}

func TestTheServerRefusesLargeRequestsUnderACap(t *testing.T) {
	m := newMachine(t)
	s := m.serve("")
	equal(t, "large headers", s.ask(rootToken, "GET", "/v1/health", "", "X-Long", strings.Repeat("x", 80<<10)).status, 431)
	equal(t, "a deep body", s.ask(rootToken, "POST", "/v1/sandboxes", `{"env":`+nested("[", "]", 400_000)+"}").status, 400)
	for _, path := range []string{"/v1/sandboxes", "/v1/scans", "/v1/scans/upload?name=a.tgz"} {
		endless := built(os.Open("/dev/zero"))
		request := built(http.NewRequestWithContext(t.Context(), "POST", s.url+path, endless))
		request.Header.Set("Authorization", "Bearer "+rootToken)
		// The server may hang up before its answer is read.
		if response, err := new(http.Transport).RoundTrip(request); err == nil {
			must(t, response.Body.Close())
		}
	}
	s.until("all three were refused", func() bool { return strings.Count(s.stderr.String(), `"status":413`) == 3 })
	_, peak, _ := strings.Cut(string(built(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process.Pid)))), "VmHWM:")
	m.withinCap("the server", peak)
}
