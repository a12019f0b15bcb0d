// Package contract holds every back end to what package sandbox promises, by driving real guests.
package contract

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"belljar/internal/gateway"
	"belljar/internal/guest"
	"belljar/internal/image"
	"belljar/internal/sandbox"
)

// patience bounds each wait. It is generous, for the machine may be loaded.
const patience = 90 * time.Second

// Test runs the suite. The image must have a shell, the core utilities and python3.
func Test(t *testing.T, runtime sandbox.Runtime, img image.Image) {
	for _, c := range []struct {
		name string
		test func(suite)
	}{
		{"CopiesGoTheirOwnWay", copiesGoTheirOwnWay},
		{"CopiesAreWatched", copiesAreWatched},
		{"KernelObjectsSurvive", kernelObjectsSurvive},
		{"MountsSurvive", mountsSurvive},
		{"ImagesGetAMachineID", imagesGetAMachineID},
		{"BusySessionsAreLeftBehind", busySessionsAreLeftBehind},
		{"FailuresAreClean", failuresAreClean},
		{"TheHostMayChangeAMount", theHostMayChangeAMount},
		{"EndsAreTold", endsAreTold},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
			defer cancel()
			c.test(suite{t, ctx, runtime, img})
		})
	}
}

type suite struct {
	*testing.T
	ctx     context.Context
	runtime sandbox.Runtime
	image   image.Image
}

func (s suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) equal(what, got, want string) {
	s.Helper()
	if got != want {
		s.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func (s suite) eventually(what string, holds func() bool) {
	s.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			s.Fatalf("waited in vain until %s", what)
		}
	}
}

func (s suite) spec() sandbox.Spec {
	return sandbox.Spec{Root: s.image.Root, Limits: sandbox.LimitsFor(512 << 20), Lasting: true}
}

// box is a running guest, with all that is attached to it.
type box struct {
	suite
	sandbox.Instance
	spec  sandbox.Spec
	agent *guest.Client
	id    string

	mu     sync.Mutex
	events []sandbox.Event
}

func (s suite) newBox(spec sandbox.Spec) *box {
	id := make([]byte, 16)
	_, _ = rand.Read(id) // It cannot fail.
	return &box{suite: s, spec: spec, id: hex.EncodeToString(id)}
}

func (b *box) record(e sandbox.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events = append(b.events, e)
}

func (b *box) saw(match func(sandbox.Event) bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(b.events, match)
}

func (b *box) adopt(instance sandbox.Instance, err error) {
	b.Helper()
	b.must(err)
	b.Instance = instance
	b.Cleanup(func() { b.must(instance.Destroy()) })
	if b.spec.Network {
		g, err := gateway.NewSealed(instance.NIC(), gateway.Sealed{})
		b.must(err)
		b.Cleanup(g.Close)
	}
}

func (s suite) start(spec sandbox.Spec) *box {
	s.Helper()
	b := s.newBox(spec)
	spec.Events = b.record
	b.adopt(s.runtime.Start(s.ctx, spec))
	var err error
	b.agent, err = guest.NewClient(b.Agent())
	s.must(err)
	return b
}

func (b *box) checkpoint() string {
	b.Helper()
	dir := b.TempDir()
	b.must(b.Checkpoint(b.ctx, dir))
	return dir
}

func (s suite) prepare(spec sandbox.Spec) sandbox.Blank {
	s.Helper()
	blank, err := s.runtime.Prepare(s.ctx, spec)
	s.must(err)
	s.Cleanup(func() { s.must(blank.Destroy()) })
	return blank
}

// restore wakes a copy. The agent is first spoken to after each of then has been called.
func (s suite) restore(spec sandbox.Spec, dir string, then ...func()) *box {
	s.Helper()
	b := s.newBox(spec)
	b.adopt(s.prepare(spec).Restore(s.ctx, dir, b.record))
	for _, step := range then {
		step()
	}
	var err error
	b.agent, err = guest.Resume(s.ctx, b.Agent(), b.id)
	s.must(err)
	return b
}

// fork makes one copy, and removes its snapshot as early as it may.
func (b *box) fork() *box {
	b.Helper()
	dir := b.checkpoint()
	return b.restore(b.spec, dir, func() { b.must(os.RemoveAll(dir)) })
}

func (b *box) command(argv ...string) guest.Command {
	return guest.Command{Argv: argv, Env: b.image.Env(), Dir: "/tmp"}
}

// sh runs a script that must succeed, and returns its output.
func (b *box) sh(script string, args ...string) string {
	b.Helper()
	var out strings.Builder
	exit, err := b.agent.Run(b.ctx, b.command(append([]string{"sh", "-ec", script, "sh"}, args...)...), &out, &out)
	if err != nil || exit.Code != 0 {
		b.Fatalf("%s: exit %d, %v:\n%s", script, exit.Code, err, &out)
	}
	return strings.TrimSpace(out.String())
}

// resident starts a Python program that runs setup, and then evaluates whatever eval sends it.
func (b *box) resident(setup string) {
	b.Helper()
	b.sh(`mkfifo /tmp/ask /tmp/answer; python3 -Sc "$1" >/tmp/log 2>&1 &`, `
import os, select, socket, time
try:
    exec('''`+setup+`''')
finally:
    while True:
        with open("/tmp/ask") as f: question = f.read()
        try: answer = eval(question)
        except Exception as e: answer = repr(e)
        with open("/tmp/answer", "w") as f: print(answer, file=f)
`)
	b.equal("the resident program", b.eval(`__import__("sys").exc_info()[1]`), "None")
}

func (b *box) eval(expression string) string {
	b.Helper()
	return b.sh(`printf %s "$1" >/tmp/ask; read -r answer </tmp/answer; printf %s "$answer"`, expression)
}
