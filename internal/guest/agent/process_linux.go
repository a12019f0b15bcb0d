package agent

import (
	"cmp"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"belljar/internal/guest"
)

// process holds our ends of a child's streams. With a terminal, stdin and stdout are its master,
// and there is no stderr. Without input there is no stdin.
type process struct {
	pid                   int
	stdin, stdout, stderr *os.File
	exited                chan guest.Exit
	// reaped says that pid may be another's by now.
	reaped atomic.Bool
}

// newProcess also returns the child's ends, bare: the poller need not hear of them.
func newProcess(terminal *guest.Size, input bool) (p *process, theirs [3]int, err error) {
	p = &process{exited: make(chan guest.Exit, 1)}
	if terminal != nil {
		master, tty, err := openTerminal(*terminal)
		p.stdin, p.stdout = master, master
		return p, [3]int{tty, tty, tty}, err
	}
	var errs [3]error
	if input {
		p.stdin, theirs[0], errs[0] = pipe(1)
	} else {
		theirs[0], errs[0] = unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	p.stdout, theirs[1], errs[1] = pipe(0)
	p.stderr, theirs[2], errs[2] = pipe(0)
	if err = cmp.Or(errs[:]...); err != nil {
		closeRaw(theirs[:])
		closeAll([]*os.File{p.stdin, p.stdout, p.stderr})
	}
	return p, theirs, err
}

// pipe returns one end, 0 to read or 1 to write, as a file that obeys deadlines.
func pipe(end int) (ours *os.File, theirs int, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, -1, err
	}
	_, _ = unix.FcntlInt(uintptr(ends[end]), unix.F_SETFL, unix.O_NONBLOCK)
	return os.NewFile(uintptr(ends[end]), "pipe"), ends[1-end], nil
}

// openTerminal returns a master whose reads obey deadlines.
func openTerminal(size guest.Size) (master *os.File, tty int, err error) {
	blocking, theirs, err := pty.Open()
	if err != nil {
		return nil, -1, err
	}
	defer closeAll([]*os.File{blocking, theirs})
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, -1, err
	}
	if tty, err = unix.FcntlInt(theirs.Fd(), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		_ = unix.Close(fd)
		return nil, -1, err
	}
	_ = unix.SetNonblock(fd, true)
	master = os.NewFile(uintptr(fd), "terminal")
	_ = setSize(master, size)
	return master, tty, nil
}

func setSize(terminal *os.File, size guest.Size) (err error) {
	control(terminal, func(fd int) {
		err = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Cols})
	})
	return err
}

// control lends f's descriptor, unless f is closed.
func control(f *os.File, use func(fd int)) {
	if raw, err := f.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

func closeRaw(fds []int) {
	for _, fd := range slices.Compact(fds) {
		_ = unix.Close(fd)
	}
}

func (p *process) terminal() bool { return p.stdin == p.stdout }

// relay carries the process's streams until it exits, and then says how it ended.
func (p *process) relay(stream io.ReadWriter) {
	go func() {
		ended := feed(stream, func(data []byte) { _, _ = p.stdin.Write(data) }) // A process that closed its input misses the rest.
		if ended || !p.terminal() {
			p.endInput()
		}
	}()
	// A host that has left gets no more output.
	exit := p.carry(func(kind guest.Kind, data []byte) { _ = guest.WriteFrame(stream, kind, data) }, func(guest.Kind, []byte) {})
	_ = guest.Send(stream, exit)
}

// sink takes output, and does not keep the slice.
type sink func(guest.Kind, []byte)

// carry hands the process's output to emit, a piece at a time, until it exits. What the children
// that it leaves behind write goes to later: they must neither block on their output nor die of it.
func (p *process) carry(emit, later sink) guest.Exit {
	var mu sync.Mutex
	var pumps sync.WaitGroup
	over := make(chan struct{})
	defer close(over)
	outputs := []*os.File{p.stdout, p.stderr}
	if p.terminal() {
		outputs = outputs[:1]
	}
	for i, f := range outputs {
		pumps.Add(1)
		go func() {
			defer f.Close()
			kind := guest.Stdout + guest.Kind(i)
			more := pump(f, func(data []byte) {
				mu.Lock()
				defer mu.Unlock()
				emit(kind, data)
			})
			pumps.Done()
			if more {
				pump(f, func(data []byte) { later(kind, data) })
			}
			// To close a master early would hang up on a process that has only closed its streams.
			<-over
		}()
	}
	exit := <-p.exited
	for _, f := range outputs {
		_ = f.SetReadDeadline(time.Now())
	}
	if !p.terminal() {
		_ = p.stdin.Close()
	}
	pumps.Wait()
	return exit
}

// feed hands on a stream's input, and reports whether that ended before the stream did.
func feed(stream io.Reader, write func([]byte)) bool {
	for {
		_, data, err := guest.ReadFrame(stream)
		if err != nil || len(data) == 0 {
			return err == nil
		}
		write(data)
	}
}

func (p *process) endInput() {
	if p.terminal() {
		_, _ = p.stdin.Write([]byte{'D' - '@'})
	} else {
		_ = p.stdin.Close()
	}
}

// maxBuffered is the most that a pipe can hold.
const maxBuffered = 1 << 20

// pump sends f's bytes until its end or, once its deadline has passed, those that it then holds.
// It reports whether more may come.
func pump(f *os.File, send func([]byte)) (more bool) {
	// Fresh memory is dear in a guest, and most commands say little.
	buf := make([]byte, 1<<10)
	for {
		n, err := f.Read(buf)
		if os.IsTimeout(err) {
			break
		} else if err != nil {
			return false
		}
		if send(buf[:n]); n == len(buf) && n < 64<<10 {
			buf = make([]byte, 64<<10)
		}
	}
	_ = f.SetReadDeadline(time.Time{})
	for left := maxBuffered; left > 0; {
		var n int
		var err error
		if control(f, func(fd int) { n, err = unix.Read(fd, buf) }); n <= 0 {
			return err == unix.EAGAIN
		}
		send(buf[:n])
		left -= n
	}
	return true
}
