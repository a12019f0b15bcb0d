package agent

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"belljar/internal/guest"
)

// shellPatience is how long a shell may take to start a line, or to give one up, before it is killed.
const shellPatience = 5 * time.Second

// line is one command of a persistent shell. Its streams are named pipes of its own, so what an
// earlier line left running cannot write into them.
type line struct {
	*process
	shell  *shell
	number uint64
	mark   mark

	// mu keeps a signal for this line from reaching the next.
	mu sync.Mutex
	// killed says that the line was told to end at once.
	killed bool
	giveUp *time.Timer
}

// begin needs the shell's turn, and on success gives it up when the line ends.
func (s *shell) begin(l guest.Launch) (_ *line, err error) {
	s.lines++
	n := &line{process: &process{pid: s.job.pid, exited: make(chan guest.Exit, 1)}, shell: s, number: s.lines, mark: s.job.mark.line(s.lines)}
	dir, err := os.MkdirTemp("/dev/shm", ".shell-")
	if err != nil {
		return nil, fmt.Errorf("cannot prepare the line: %w", err)
	}
	// Once the shell has opened its files, they need no names.
	defer os.RemoveAll(dir)
	var held []*os.File
	defer func() {
		if closeAll(held); err != nil {
			closeAll([]*os.File{n.stdin, n.stdout, n.stderr})
		}
	}()
	// Until the shell has opened its end we hold one too, or ours would find the pipe closed.
	fifo := func(name string, flag int) *os.File {
		path := dir + "/" + name
		err = cmp.Or(err, unix.Mkfifo(path, 0o600), os.Chown(path, s.user, -1))
		both, bothErr := os.OpenFile(path, os.O_RDWR, 0)
		ours, ourErr := os.OpenFile(path, flag|unix.O_NONBLOCK, 0)
		held, err = append(held, both), cmp.Or(err, bothErr, ourErr)
		return ours
	}
	input := os.DevNull
	if l.Input {
		n.stdin, input = fifo("in", os.O_WRONLY), dir+"/in"
	}
	n.stdout, n.stderr = fifo("out", os.O_RDONLY), fifo("err", os.O_RDONLY)
	if err = cmp.Or(err, os.WriteFile(dir+"/line", []byte(script(l, s.status)), 0o644), os.Chown(dir, s.user, -1)); err != nil {
		return nil, fmt.Errorf("cannot prepare the line: %w", err)
	}
	_ = n.mark.put(s.job.pid) // Without it, a time-out ends the whole shell.
	s.order(fmt.Sprintf(`\command . %[1]s/line <%[2]s >|%[1]s/out 2>|%[1]s/err`+"\n", dir, input))
	_ = n.stdout.SetReadDeadline(time.Now().Add(shellPatience))
	if _, err := n.stdout.Read(make([]byte, 1)); err != nil {
		s.job.signal(unix.SIGKILL)
		<-s.ended
		return nil, errShellEnded
	}
	_ = n.stdout.SetReadDeadline(time.Time{})
	// Only now, since a shell forgets what it has read ahead when it gives up a line.
	n.askStatus()
	go n.await()
	return n, nil
}

func (n *line) askStatus() {
	n.shell.order(`__belljar_end ` + strconv.FormatUint(n.number, 10) + " $?\n")
}

func (n *line) await() {
	s := n.shell
	var exit guest.Exit
	for over := false; !over; {
		select {
		case r := <-s.reports:
			exit.Code, over = r.status&0xff, r.line == n.number
		case <-s.ended:
			exit, over = guest.Exit{Code: s.job.describe().Exit.Code, ShellEnded: true}, true
		}
	}
	n.mu.Lock()
	n.reaped.Store(true)
	if n.killed {
		n.giveUp.Stop()
		n.mark.signal(unix.SIGKILL, s.job.pid)
		exit.Code = 128 + guest.SIGKILL
	}
	n.mu.Unlock()
	s.status = exit.Code
	n.exited <- exit
	<-s.turn
}

// signal reaches what the line started. The usual ways to stop a program also end the rest of the line.
func (n *line) signal(number unix.Signal) {
	n.mu.Lock()
	defer n.mu.Unlock()
	pid := n.shell.job.pid
	if !n.reaped.Load() && !n.killed {
		switch number {
		case unix.SIGKILL:
			n.killed = true
			n.giveUp = time.AfterFunc(shellPatience, func() { n.shell.job.signal(unix.SIGKILL) })
			fallthrough
		case unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT:
			_ = unix.Kill(pid, abortSignal)
		default:
		}
	}
	n.mark.signal(number, pid)
}
