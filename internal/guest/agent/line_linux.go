package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"belljar/internal/guest"
)

const (
	// shellPatience is how long a shell may take to start a line, or to give one up, before it is killed.
	shellPatience = 15 * time.Second
	nudgeEvery    = 100 * time.Millisecond
)

// line is one command of a persistent shell. Its streams are named pipes of its own, so what an
// earlier line left running cannot write into them.
type line struct {
	*process
	shell  *shell
	number uint64
	mark   mark

	// stops takes the signals that end the line, until over is closed.
	stops chan unix.Signal
	over  chan struct{}
}

// begin needs the shell's turn, and on success gives it up when the line ends.
func (s *shell) begin(l guest.Launch) (_ *line, err error) {
	s.lines++
	n := &line{
		process: &process{pid: s.job.pid, exited: make(chan guest.Exit, 1)},
		shell:   s, number: s.lines, mark: s.job.mark.line(s.lines), stops: make(chan unix.Signal), over: make(chan struct{}),
	}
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
	if !n.started() {
		s.job.signal(unix.SIGKILL)
		<-s.ended.Done()
		return nil, errShellEnded
	}
	// Only now, since a shell forgets what it has read ahead when it gives up a line.
	s.askStatus(n.number)
	go n.await()
	return n, nil
}

// started waits for the script's first byte.
func (n *line) started() bool {
	_ = n.stdout.SetReadDeadline(time.Now().Add(shellPatience))
	hurried := make(chan struct{})
	stop := context.AfterFunc(n.shell.ended, func() {
		defer close(hurried)
		_ = n.stdout.SetReadDeadline(time.Now())
	})
	got, err := n.stdout.Read(make([]byte, 1))
	if !stop() {
		<-hurried
	}
	_ = n.stdout.SetReadDeadline(time.Time{})
	// The line may have been so quick to end the shell that its byte is still in the pipe.
	if err != nil {
		control(n.stdout, func(fd int) { got, _ = unix.Read(fd, make([]byte, 1)) })
	}
	return got == 1
}

func (s *shell) askStatus(number uint64) {
	s.order(`__belljar_end ` + strconv.FormatUint(number, 10) + " $?\n")
}

// await waits for the line's end, and sees to it if that was asked for.
func (n *line) await() {
	s := n.shell
	exit := guest.Exit{Code: -1}
	var again, tooLate <-chan time.Time
	killed, aborted := false, false
	for want := n.number; want != 0; {
		select {
		case r := <-s.reports:
			if r.line != want {
				continue
			}
			if want = 0; exit.Code < 0 {
				exit.Code = r.status & 0xff
				if aborted {
					// The signal may have come too late for this line, and must not strike the next.
					s.lines++
					want, again, tooLate = s.lines, time.Tick(nudgeEvery), time.After(shellPatience)
					s.askStatus(want)
				}
			}
		case number := <-n.stops:
			if exit.Code < 0 {
				_ = unix.Kill(s.job.pid, abortSignal)
				n.mark.signal(number, s.job.pid)
			}
			if !aborted {
				again = time.After(nudgeEvery)
			}
			if aborted = true; number == unix.SIGKILL && !killed {
				killed, again, tooLate = true, time.Tick(nudgeEvery), time.After(shellPatience)
			}
		case <-again:
			// The shell may have started one more program, or given up our question with the line.
			if killed {
				n.mark.signal(unix.SIGKILL, s.job.pid)
			}
			s.askStatus(want)
		case <-tooLate:
			s.job.signal(unix.SIGKILL)
		case <-s.ended.Done():
			exit, want = guest.Exit{Code: s.job.describe().Exit.Code, ShellEnded: true}, 0
		}
	}
	n.reaped.Store(true)
	close(n.over)
	if killed {
		n.mark.signal(unix.SIGKILL, s.job.pid)
		exit.Code = 128 + guest.SIGKILL
	}
	s.status = exit.Code
	n.exited <- exit
	<-s.turn
}

// signal reaches what the line started. The usual ways to stop a program also end the rest of the line.
func (n *line) signal(number unix.Signal) {
	if slices.Contains([]unix.Signal{unix.SIGKILL, unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT}, number) {
		select {
		case n.stops <- number:
			return
		case <-n.over:
		}
	}
	n.mark.signal(number, n.pid)
}
