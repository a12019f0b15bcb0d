package contract

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"belljar/internal/guest"
	"belljar/internal/sandbox"
)

// generations calls check on a copy, on a copy of that, on a third, and last on the original.
func generations(parent *box, check func(*box)) {
	b := parent
	for range 3 {
		b = b.fork()
		check(b)
	}
	check(parent)
}

func kernelObjectsSurvive(s suite) {
	spec := s.spec()
	spec.Network = true
	parent := s.start(spec)
	parent.resident(`
import ctypes, mmap, threading
libc = ctypes.CDLL(None)
os.mkdir("watched"); inotify = libc.inotify_init(); libc.inotify_add_watch(inotify, b"watched", 0x100)
deleted = os.open("deleted", os.O_RDWR | os.O_CREAT); os.write(deleted, b"kept"); os.unlink("deleted")
os.mkfifo("fifo"); fifo = os.open("fifo", os.O_RDWR); os.write(fifo, b"waiting")
master, tty = os.openpty()
listener = socket.create_server(("127.0.0.1", 7000))
near = socket.create_connection(("127.0.0.1", 7000)); far, _ = listener.accept()
epoll = select.epoll(); epoll.register(fifo, select.EPOLLIN)
shared = mmap.mmap(-1, 4096); shared[:6] = b"shared"
datagrams = socket.socket(type=socket.SOCK_DGRAM); datagrams.bind(("127.0.0.1", 7001)); datagrams.connect(("127.0.0.1", 7001))
left, right = socket.socketpair()
sleeper = threading.Thread(target=time.sleep, args=[3600]); sleeper.start()
def fetch(c):
    c.sendall(b"GET / HTTP/1.1\\r\\nHost: a.test\\r\\n\\r\\n"); return c.recv(4096).split()[1]
outside = socket.create_connection(("a.test", 80)); fetch(outside)
def listen():
    try: outside.recv(1, socket.MSG_PEEK)
    except OSError: pass
reader = threading.Thread(target=listen); reader.start()
`)
	generations(parent, func(b *box) {
		for _, c := range [][3]string{
			{"a deleted file", `os.pread(deleted, 9, 0)`, "b'kept'"},
			{"a FIFO", `os.write(fifo, os.read(fifo, 9))`, "7"},
			{"inotify", `open("watched/new", "w").close() or os.unlink("watched/new") or os.read(inotify, 99)[16:19]`, "b'new'"},
			{"epoll", `len(epoll.poll(60))`, "1"},
			{"shared memory", `shared[:6]`, "b'shared'"},
			{"a datagram socket", `datagrams.send(b"udp") and datagrams.recv(9)`, "b'udp'"},
			{"a terminal", `os.write(master, b"typed\n") and os.read(tty, 9)`, `b'typed\n'`},
			{"a loopback connection", `near.send(b"near") and far.recv(9)`, "b'near'"},
			{"a pair of sockets", `left.send(b"left") and right.recv(9)`, "b'left'"},
			{"a listener", `socket.create_connection(("127.0.0.1", 7000)).send(b"new") and listener.accept()[0].recv(9)`, "b'new'"},
			{"a long sleep", `sleeper.is_alive()`, "True"},
			{"a short sleep", `(t := time.monotonic(), time.sleep(.02), time.monotonic() - t >= .02)[2]`, "True"},
			{"a new connection", `fetch(socket.create_connection(("a.test", 80)))`, "b'200'"},
		} {
			s.equal(c[0], b.eval(c[1]), c[2])
		}
		if b == parent {
			s.equal("the original's connection", b.eval(`fetch(outside)`), "b'200'")
		} else {
			s.equal("reading an old connection", b.eval(`reader.join(60) or reader.is_alive()`), "False")
			if got := b.eval(`outside.send(b"x")`); !strings.Contains(got, "Error") {
				s.Errorf("writing to an old connection: %s", got)
			}
		}
	})
}

func mountsSurvive(s suite) {
	host, spec := s.TempDir(), s.spec()
	for _, name := range []string{"writable", "readable", "guarded", "layers/app"} {
		s.must(os.MkdirAll(filepath.Join(host, name), 0o755))
		s.must(os.WriteFile(filepath.Join(host, name, "file"), []byte("host\n"), 0o644))
	}
	spec.Mounts = []sandbox.Mount{
		{Source: host + "/writable", Path: "/writable", Writable: true},
		{Source: host + "/readable", Path: "/readable"},
		{Source: host + "/guarded", Path: "/guarded", Writable: true, Protected: []string{"file"}},
	}
	spec.Layers, spec.Overlays = host+"/layers", []string{"/app"}
	parent := s.start(spec)
	s.must(parent.agent.Overlay(s.ctx, "/app"))
	parent.sh(`echo guest >>/app/file`)
	parent.resident(`
log = open("/writable/log", "ab", 0); readable = open("/readable/file"); layered = open("/app/file")
deleted = open("/writable/deleted", "w+b", 0); deleted.write(b"kept"); os.unlink(deleted.name)
`)
	written := ""
	generations(parent, func(b *box) {
		s.equal("open files", b.eval(`[os.pread(f.fileno(), 99, 0) for f in (readable, layered, deleted)]`), `[b'host\n', b'host\nguest\n', b'kept']`)
		s.equal("a write", b.eval(`log.write(b"x")`), "1")
		written += "x"
		log, err := os.ReadFile(host + "/writable/log")
		s.must(err)
		s.equal("what the host sees", string(log), written)
		b.sh(`touch /app/new /guarded/new; ! touch /readable/new; ! rm -f /guarded/file; test -e /guarded/file`)
		files, err := b.agent.InUse(s.ctx)
		s.must(err)
		if all := strings.Join(files, " "); strings.Contains(all, "/readable/") || strings.Contains(all, "/writable/") {
			s.Errorf("mounts are no part of the image: %s", all)
		}
	})
}

// A container image brings an /etc of its own, which cannot take a link.
func imagesGetAMachineID(s suite) {
	etc, spec := s.TempDir(), s.spec()
	s.must(os.WriteFile(etc+"/machine-id", []byte("the image's\n"), 0o644))
	spec.Root.Binds = slices.DeleteFunc(slices.Clone(spec.Root.Binds), func(b sandbox.Bind) bool { return strings.HasPrefix(b.Path, "/etc/") })
	spec.Root.Binds = append(spec.Root.Binds, sandbox.Bind{Path: "/etc", Source: etc})
	parent := s.start(spec)
	parent.sh(`grep -Ex '[0-9a-f]{32}' /etc/machine-id`)
	b := parent.fork()
	s.equal("the copy's", b.sh(`! (chmod u+w /etc/machine-id || echo >/etc/machine-id) 2>/dev/null && cat /etc/machine-id`), b.id)
}

// The snapshots catch both directions of the agent's channel in the middle of a frame.
func busySessionsAreLeftBehind(s suite) {
	parent := s.start(s.spec())
	// At the end, each writes more than the buffers on the way could hold.
	const chatter = `until [ -e stop ]; do echo "$0"; done; head -c 500000 /dev/zero && touch $1`
	_, err := parent.agent.Start(s.ctx, parent.command("sh", "-c", chatter, strings.Repeat("x", 30000), "piped"), io.Discard, io.Discard)
	s.must(err)
	onTerminal := parent.command("sh", "-c", chatter, "line", "terminal")
	onTerminal.Terminal = &guest.Size{Rows: 24, Cols: 80}
	_, err = parent.agent.Start(s.ctx, onTerminal, io.Discard, io.Discard)
	s.must(err)
	var sum strings.Builder
	counter, err := parent.agent.Start(s.ctx, parent.command("wc", "-c"), &sum, io.Discard)
	s.must(err)
	stop, sent := make(chan struct{}), make(chan int, 1)
	go func() {
		// These are the bytes of which a hello is made.
		block, total := []byte(strings.Repeat("\xf6\xf7", 5000)), 0
		for err := error(nil); err == nil; {
			select {
			case <-stop:
				err = io.EOF
			default:
				_, err = counter.Stdin().Write(block)
				total += len(block)
			}
		}
		sent <- total
	}()
	snapshots := []string{parent.checkpoint(), parent.checkpoint(), parent.checkpoint()}
	parent.sh(`touch stop`)
	close(stop)
	for _, dir := range snapshots {
		b := s.restore(parent.spec, dir)
		b.sh(`touch stop; until [ -e piped -a -e terminal ]; do sleep .05; done`)
		s.must(b.Destroy())
	}
	total := <-sent
	s.must(counter.Stdin().Close())
	_, err = counter.Wait(s.ctx)
	s.must(err)
	s.equal("the bytes that reached the original", strings.TrimSpace(sum.String()), strconv.Itoa(total))
}
