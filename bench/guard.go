package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const guardedPackage = "@modelcontextprotocol/server-filesystem@2026.8.31"

func (b bench) guardPairs() []pair {
	home := []string{"BELLJAR_HOME=" + filepath.Join(b.dir, "guard"), "XDG_CACHE_HOME=" + filepath.Join(b.dir, "guard-cache")}
	folder := filepath.Join(b.dir, "guarded")
	guarded := func() *exec.Cmd { return command(home, b.belljar, "guard", "npm:"+guardedPackage, "--", folder) }
	native := func() *exec.Cmd {
		return command([]string{"npm_config_cache=" + filepath.Join(b.dir, "npx")}, "npx", "-y", guardedPackage, folder)
	}
	// The first start vets and installs, on both sides.
	warm := sync.OnceValue(func() error {
		_, _, made := timed(command(nil, "mkdir", folder))
		_, _, errOurs := converse(guarded(), 0)
		_, _, errTheirs := converse(native(), 0)
		return errors.Join(made, errOurs, errTheirs)
	})
	measure := func(launch func() *exec.Cmd, calls int) func() (time.Duration, error) {
		return func() (time.Duration, error) {
			if err := warm(); err != nil {
				return 0, err
			}
			ready, each, err := converse(launch(), calls)
			if calls > 0 {
				return each, err
			}
			return ready, err
		}
	}
	return []pair{
		{name: "guard: to the tool list", baseline: "npx -y, with a warm cache", target: 1, rounds: 11, ours: measure(guarded, 0), theirs: measure(native, 0)},
		{name: "guard: a trivial call", baseline: "the same call to the server under npx", target: 4, rounds: 5, ours: measure(guarded, 2000), theirs: measure(native, 2000)},
	}
}

// converse starts a server, and returns the time to its tool list and the median of some calls.
// It parses nothing, so that its own work does not pad the baseline.
func converse(server *exec.Cmd, calls int) (ready, each time.Duration, err error) {
	var stderr strings.Builder
	server.Stderr, server.Dir = &stderr, "/"
	stdin, errIn := server.StdinPipe()
	stdout, errOut := server.StdoutPipe()
	began := time.Now()
	if err := errors.Join(errIn, errOut, server.Start()); err != nil {
		return 0, 0, err
	}
	defer func() {
		if err = errors.Join(err, stdin.Close(), server.Wait()); err != nil {
			err = fmt.Errorf("%s: %w\n%s", server, err, &stderr)
		}
	}()
	lines, id := bufio.NewReader(stdout), 0
	ask := func(method, params, wanted string) error {
		id++
		if _, err := fmt.Fprintf(stdin, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params); err != nil {
			return err
		}
		answer, err := lines.ReadString('\n')
		if err == nil && !strings.Contains(answer, wanted) {
			err = fmt.Errorf("%s was answered with %s", method, answer)
		}
		return err
	}
	if err := ask("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`, "serverInfo"); err != nil {
		return 0, 0, err
	}
	_, _ = io.WriteString(stdin, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n")
	if err := ask("tools/list", "{}", "list_allowed_directories"); err != nil || calls == 0 {
		return time.Since(began), 0, err
	}
	samples := make([]time.Duration, calls)
	for i := 0; i < calls && err == nil; i++ {
		began = time.Now()
		err = ask("tools/call", `{"name":"list_allowed_directories","arguments":{}}`, "Allowed directories")
		samples[i] = time.Since(began)
	}
	return 0, median(samples), err
}
