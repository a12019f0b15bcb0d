//go:build registry

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// These tests use published packages, so they need the package registries. `make real` runs them.

// newConnectedMachine has this machine's own registries, in place of one on loopback.
func newConnectedMachine(t *testing.T) *machine {
	m := newMachine(t)
	own := m.env
	m.env = os.Environ()
	for _, variable := range own {
		if strings.HasPrefix(variable, "BELLJAR_") || strings.HasPrefix(variable, "XDG_CACHE_HOME=") {
			m.env = append(m.env, variable)
		}
	}
	return m
}

// execute runs another program than belljar, and returns what it printed.
func (m *machine) execute(input string, argv ...string) string {
	m.Helper()
	var stderr output
	command := exec.CommandContext(m.Context(), argv[0], argv[1:]...)
	command.Dir, command.Env, command.Stdin, command.Stderr = m.dir, m.env, strings.NewReader(input), &stderr
	out, err := command.Output()
	if err != nil {
		m.Fatalf("%q: %v\n%s%s", argv, err, out, &stderr)
	}
	return string(out)
}

// pip installs packages into an environment of their own, and returns the folder of its programs.
func (m *machine) pip(name string, packages ...string) string {
	m.Helper()
	m.execute("", "python3", "-m", "venv", "--without-pip", name)
	m.execute("", append([]string{"python3", "-m", "pip", "--python", m.path(name + "/bin/python"), "install", "--quiet"}, packages...)...)
	return m.path(name+"/bin") + "/"
}

func TestRealClientsGetTheSameThroughGuard(t *testing.T) {
	m := newConnectedMachine(t)
	const filesystem, memory = "@modelcontextprotocol/server-filesystem@2026.8.31", "@modelcontextprotocol/server-memory@2026.8.31"
	m.write("package.json", `{"type": "module"}`)
	m.execute("", "npm", "install", "--no-audit", "--no-fund", "@modelcontextprotocol/client@2.6.0", filesystem, memory)
	servers := m.pip("servers", "mcp-server-git==2026.10.19", "mcp-server-fetch==2026.10.24")
	clients := map[string][]string{
		"TypeScript": {"node", m.write("client.js", fixture("official_client.js"))},
		"Python":     {m.pip("client", "mcp==2.4.1") + "python", m.write("client.py", fixture("official_client.py"))},
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/tides.json" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"high": "06:12"}`)
	}))
	defer site.Close()

	work := m.path("work")
	call := func(name string, arguments object) object { return object{"name": name, "arguments": arguments} }
	entity := object{"name": "Ada", "entityType": "cat", "observations": []string{"sleeps"}}
	for _, server := range []struct {
		target, program string
		args, allow     []string
		calls           []object
		// shows is in the results of a run that worked.
		shows string
	}{
		{"npm:" + filesystem, m.path("node_modules/.bin/mcp-server-filesystem"), []string{work}, nil, []object{
			call("write_file", object{"path": work + "/é.txt", "content": "first\n"}),
			call("edit_file", object{"path": work + "/é.txt", "edits": []object{{"oldText": "first", "newText": "second"}}}),
			call("create_directory", object{"path": work + "/sub"}),
			call("move_file", object{"source": work + "/é.txt", "destination": work + "/sub/moved.txt"}),
			call("read_text_file", object{"path": work + "/sub/moved.txt"}),
			call("list_directory", object{"path": work}),
			call("search_files", object{"path": work, "pattern": "**/*.txt"}),
			call("read_text_file", object{"path": m.path("package.json")}),
			call("list_allowed_directories", object{}),
		}, `"text":"second\n"`},
		{"npm:" + memory, m.path("node_modules/.bin/mcp-server-memory"), nil, nil, []object{
			call("read_graph", object{}), // From the second client on, this is what the first one left.
			call("create_entities", object{"entities": []object{entity}}),
			call("search_nodes", object{"query": "cat"}),
		}, "sleeps"},
		{"pypi:mcp-server-git@2026.10.19", servers + "mcp-server-git", []string{"--repository", work}, nil, []object{
			call("git_status", object{"repo_path": work}),
			call("git_diff_unstaged", object{"repo_path": work}),
			call("git_add", object{"repo_path": work, "files": []string{"notes.txt"}}),
			call("git_commit", object{"repo_path": work, "message": "Change the notes"}),
			call("git_create_branch", object{"repo_path": work, "branch_name": "next"}),
			call("git_checkout", object{"repo_path": work, "branch_name": "next"}),
			call("git_log", object{"repo_path": work}),
		}, "Switched to branch"},
		{"pypi:mcp-server-fetch@2026.10.24", servers + "mcp-server-fetch", []string{"--allow-private-ips"}, []string{"--private", site.URL}, []object{
			call("fetch", object{"url": site.URL + "/tides.json"}),
			call("fetch", object{"url": site.URL + "/missing"}),
		}, "06:12"},
	} {
		use := func(client []string, launch ...string) (got any) {
			m.execute("", "sh", "-c", `rm -rf work && git init -q -b main work && cd work && git config user.name a && git config user.email a@example.com &&
				echo old > notes.txt && git add . && git commit -qm Start && echo new > notes.txt`)
			calls := string(built(json.Marshal(server.calls)))
			if launch[0] != server.program {
				calls = strings.ReplaceAll(calls, "127.0.0.1", "host.belljar.internal")
			}
			out := m.execute(calls, append(append(client, launch...), server.args...)...)
			// Commits are made at different times.
			out = regexp.MustCompile(`[0-9a-f]{40}|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`).ReplaceAllString(out, "")
			must(t, json.Unmarshal([]byte(strings.ReplaceAll(out, "host.belljar.internal", "127.0.0.1")), &got))
			contains(t, string(built(json.Marshal(got))), server.shows)
			return got
		}
		must(t, os.MkdirAll(work, 0o755))
		path := m.policy(append([]string{server.target, "--"}, server.args...)...)
		if server.allow != nil {
			m.belljar(append([]string{"policy", "allow", path}, server.allow...)...).exits(0)
		}
		for name, client := range clients {
			equal(t, server.target+" for the "+name+" client", use(client, m.path("belljar"), "guard", server.target, "--policy", path, "--"), use(client, server.program))
		}
	}
}
