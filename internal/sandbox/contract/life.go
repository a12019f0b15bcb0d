package contract

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"belljar/internal/guest"
	"belljar/internal/sandbox"
)

func copiesAreWatched(s suite) {
	spec := s.spec()
	spec.Limits = sandbox.LimitsFor(128 << 20)
	parent := s.start(spec)
	parent.sh(`sleep 3600 >/dev/null 2>&1 & seq 100000 >numbers`)
	s.must(parent.Watch(s.ctx, []string{"/tmp/numbers"}))
	var looks sync.WaitGroup
	ctx, stop := context.WithCancel(s.ctx)
	defer stop()
	looks.Go(func() {
		for ctx.Err() == nil {
			if _, err := parent.Changes(s.ctx); err != nil {
				s.Error(err)
				return
			}
		}
	})
	first := parent.fork()
	stop()
	looks.Wait()

	b := first.fork()
	status, err := b.Status(s.ctx)
	if err != nil || status.Processes != 1 {
		s.Errorf("with one process asleep: %+v, %v", status, err)
	}
	_, err = b.Changes(s.ctx)
	s.must(err)
	b.sh(`/bin/cp numbers copied`)
	s.must(b.agent.Identify(s.ctx, "another"))
	changes, err := b.Changes(s.ctx)
	if err != nil || !slices.Equal(changes.Files, []sandbox.Change{{Op: sandbox.Created, Path: "/tmp/copied"}}) {
		s.Errorf("after one file was made: %+v, %v", changes, err)
	}
	copying := func(e sandbox.Event) bool { return e.Exec != nil && slices.Contains(e.Exec.Argv, "copied") }
	if !b.saw(copying) || first.saw(copying) || parent.saw(copying) {
		s.Error("a program was not reported by its own sandbox alone")
	}
	exit, err := b.agent.Run(s.ctx, b.command("python3", "-Sc", `import time; x = b"x" * (160 << 20); time.sleep(60)`), io.Discard, io.Discard)
	_, _ = b.Status(s.ctx) // It delivers the events.
	if err != nil || exit.Code != 137 || !b.saw(func(e sandbox.Event) bool { return e.OutOfMemory }) {
		s.Errorf("past the memory limit: exit %d, %v", exit.Code, err)
	}
}

func failuresAreClean(s suite) {
	spec := s.spec()
	parent := s.start(spec)
	good := parent.checkpoint()
	for what, dir := range map[string]string{"a missing folder": good + "/missing", "another snapshot": good} {
		if parent.Checkpoint(s.ctx, dir) == nil {
			s.Errorf("a checkpoint was written into %s", what)
		}
	}
	ended, cancel := context.WithCancel(s.ctx)
	cancel()
	_ = parent.Checkpoint(ended, s.TempDir()) // It may be quicker than the check.
	s.equal("the original", parent.sh(`echo alive`), "alive")

	refused := func(what string, spec sandbox.Spec, dir string) {
		blank := s.prepare(spec)
		for _, dir := range []string{dir, good} {
			if _, err := blank.Restore(s.ctx, dir, nil); err == nil {
				s.Errorf("%s was restored, or its blank used again", what)
			} else if strings.Contains(err.Error(), "goroutine") {
				s.Errorf("%s: %v", what, err)
			}
		}
	}
	refused("an empty folder", spec, s.TempDir())
	other := spec
	other.Mounts = []sandbox.Mount{{Source: s.TempDir(), Path: "/other"}}
	refused("a snapshot with other mounts", other, good)
	entries, err := os.ReadDir(good)
	s.must(err)
	for _, entry := range entries {
		dir := s.TempDir()
		s.must(os.CopyFS(dir, os.DirFS(good)))
		info, err := entry.Info()
		s.must(err)
		s.must(os.Truncate(filepath.Join(dir, entry.Name()), info.Size()/2))
		refused("a snapshot with half of "+entry.Name(), spec, dir)
	}
	s.equal("a copy", s.restore(spec, good).sh(`echo alive`), "alive")
}

func endsAreTold(s suite) {
	for _, lasting := range []bool{false, true} {
		spec := s.spec()
		spec.Lasting = lasting
		parent := s.start(spec)
		copied := parent.fork()
		for b, end := range map[*box]func() error{parent: parent.Destroy, copied: copied.agent.Close} {
			select {
			case <-b.Done():
				s.Fatal("a running sandbox is done")
			default:
			}
			s.must(end())
			s.eventually("the sandbox is done", func() bool {
				select {
				case <-b.Done():
					return true
				default:
					return false
				}
			})
			if b.Checkpoint(s.ctx, s.TempDir()) == nil {
				s.Error("a sandbox that has ended was checkpointed")
			}
		}
	}
}

// A checkpoint or a restore may then fail. But the original must go on, and no copy may be broken.
func theHostMayChangeAMount(s suite) {
	host, spec := s.TempDir(), s.spec()
	spec.Mounts = []sandbox.Mount{{Source: host, Path: "/mount", Writable: true}}
	parent := s.start(spec)
	parent.resident(`held = open("/mount/held", "w+b", 0); held.write(b"kept")`)
	works := func(b *box) { s.equal("the open file", b.eval(`os.pread(held.fileno(), 9, 0)`), "b'kept'") }
	snapshots := []string{parent.checkpoint()}
	s.must(os.Remove(host + "/held"))
	parent.sh(`test ! -e /mount/held`)
	if dir := s.TempDir(); parent.Checkpoint(s.ctx, dir) == nil {
		snapshots = append(snapshots, dir)
	}
	works(parent)
	for _, dir := range snapshots {
		b := s.newBox(spec)
		if instance, err := s.prepare(spec).Restore(s.ctx, dir, nil); err == nil {
			b.agent, err = guest.Resume(s.ctx, instance.Agent(), b.id)
			s.must(err)
			works(b)
		}
	}
	parent.eval(`held.close()`)
	s.equal("a copy, once the file is closed", parent.fork().eval(`held.closed`), "True")
}
