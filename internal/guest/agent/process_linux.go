package agent

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"belljar/internal/guest"
)

// process holds our ends of a child's streams. With a terminal, stdin and stdout are its master,
// and there is no stderr.
type process struct {
	pid                   int
	stdin, stdout, stderr *os.File
	exited                chan guest.Exit
}

func newProcess(terminal *guest.Size) (p *process, theirs [3]*os.File, err error) {
	p = &process{exited: make(chan guest.Exit, 1)}
	if terminal != nil {
		master, tty, err := openTerminal(*terminal)
		p.stdin, p.stdout = master, master
		return p, [3]*os.File{tty, tty, tty}, err
	}
	var errs [3]error
	theirs[0], p.stdin, errs[0] = os.Pipe()
	p.stdout, theirs[1], errs[1] = os.Pipe()
	p.stderr, theirs[2], errs[2] = os.Pipe()
	if err = errors.Join(errs[:]...); err != nil {
		closeAll(append(theirs[:], p.stdin, p.stdout, p.stderr))
	}
	return p, theirs, err
}

// openTerminal returns a master whose reads obey deadlines.
func openTerminal(size guest.Size) (master, tty *os.File, err error) {
	blocking, tty, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	_ = pty.Setsize(blocking, &pty.Winsize{Rows: size.Rows, Cols: size.Cols})
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		_ = tty.Close()
		return nil, nil, err
	}
	_ = unix.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), "terminal"), tty, nil
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// relay carries the process's streams until it exits, and then says how it ended.
func (p *process) relay(stream io.ReadWriter) {
	var mu sync.Mutex
	send := func(kind guest.Kind, data []byte) {
		mu.Lock()
		defer mu.Unlock()
		_ = guest.WriteFrame(stream, kind, data) // A host that has left gets no more output.
	}
	go p.feed(stream)
	var pumps sync.WaitGroup
	outputs := map[guest.Kind]*os.File{guest.Stdout: p.stdout}
	if p.stderr != nil {
		outputs[guest.Stderr] = p.stderr
	}
	for kind, f := range outputs {
		pumps.Go(func() { pump(f, func(data []byte) { send(kind, data) }) })
	}
	exit := <-p.exited
	for _, f := range outputs {
		_ = f.SetReadDeadline(time.Now())
	}
	pumps.Wait()
	_ = guest.Send(stream, exit)
	for _, f := range outputs {
		// Children left behind must neither block on their output nor die of it.
		go func() {
			_, _ = io.Copy(io.Discard, f)
			_ = f.Close()
		}()
	}
}

func (p *process) feed(stream io.Reader) {
	terminal := p.stdin == p.stdout
	if !terminal {
		defer p.stdin.Close()
	}
	for {
		_, data, err := guest.ReadFrame(stream)
		if err != nil {
			return
		}
		if len(data) == 0 {
			if terminal {
				_, _ = p.stdin.Write([]byte{'D' - '@'})
			}
			return
		}
		_, _ = p.stdin.Write(data) // A process that closed its input misses the rest.
	}
}

// maxBuffered is the most that a pipe can hold.
const maxBuffered = 1 << 20

// pump sends f's bytes until its end or, once its deadline has passed, those that it then holds.
func pump(f *os.File, send func([]byte)) {
	buf := make([]byte, 64<<10)
	for {
		n, err := f.Read(buf)
		if err != nil {
			break
		}
		send(buf[:n])
	}
	_ = f.SetReadDeadline(time.Time{})
	raw, err := f.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for left := maxBuffered; left > 0; {
			n, _ := unix.Read(int(fd), buf)
			if n <= 0 {
				return
			}
			send(buf[:n])
			left -= n
		}
	})
}
