package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// guarded is a client of a server behind `belljar guard`.
type guarded struct {
	*process
	stdin io.WriteCloser
	asked int
}

// answer is a JSON-RPC answer, as far as the tests read it.
type answer struct {
	ID     int
	Method string
	Result struct {
		Instructions string
		Tools        []struct{ Name, Description string }
		Content      []struct{ Text string }
	}
	Error struct{ Message string }
}

// guard starts a server, and shakes hands with it.
func (m *machine) guard(args ...string) *guarded {
	m.Helper()
	g := &guarded{process: m.command(append([]string{"guard"}, args...)...)}
	g.stdin = built(g.StdinPipe())
	g.start()
	m.Cleanup(func() { _ = g.stdin.Close() })
	g.ask("initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{"sampling": object{}}, "clientInfo": object{"name": "test", "version": "1"}})
	g.send(object{"method": "notifications/initialized"})
	return g
}

func (g *guarded) send(message object) {
	message["jsonrpc"] = "2.0"
	_, _ = fmt.Fprintf(g.stdin, "%s\n", built(json.Marshal(message))) // If guard has ended, the wait for its answer says why.
}

// received waits for a message.
func (g *guarded) received(what string, wanted func(answer) bool) (found answer) {
	g.m.Helper()
	g.until(what, func() bool {
		for line := range strings.Lines(g.stdout.String()) {
			if found = (answer{}); json.Unmarshal([]byte(line), &found) == nil && wanted(found) {
				return true
			}
		}
		return false
	})
	return found
}

func (g *guarded) ask(method string, params object) answer {
	g.m.Helper()
	g.asked++
	g.send(object{"id": g.asked, "method": method, "params": params})
	return g.received("the answer to "+method, func(a answer) bool { return a.ID == g.asked && a.Method == "" })
}

// call returns all the text of a tool's answer.
func (g *guarded) call(tool string, arguments ...object) string {
	g.m.Helper()
	a := g.ask("tools/call", object{"name": tool, "arguments": append(arguments, object{})[0]})
	texts := []string{a.Error.Message}
	for _, item := range a.Result.Content {
		texts = append(texts, item.Text)
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

func (g *guarded) tools() (names []string) {
	g.m.Helper()
	for _, tool := range g.ask("tools/list", object{}).Result.Tools {
		names = append(names, tool.Name)
	}
	return sorted(names)
}

// leave ends the session as a client does.
func (g *guarded) leave() result {
	g.m.Helper()
	_ = g.stdin.Close()
	return g.wait().exits(0)
}

// obey runs the `belljar policy` command that a message names.
func (m *machine) obey(message string) result {
	m.Helper()
	match := regexp.MustCompile("`belljar (policy [^`]*)`").FindStringSubmatch(message)
	if match == nil {
		m.Fatalf("no command is named in %q", message)
	}
	return m.belljar(strings.Fields(match[1])...).exits(0)
}

// policy writes a server's policy to a file, and returns the file's path.
func (m *machine) policy(args ...string) string {
	m.Helper()
	return m.write("policy.yaml", m.belljar(append([]string{"policy"}, args...)...).exits(0).stdout)
}
