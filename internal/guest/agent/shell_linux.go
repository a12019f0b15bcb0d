package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"belljar/internal/guest"
)

// shell is a persistent one. It is interactive, though it has no terminal, because such a shell
// outlives errors that end others, and gives up its line at SIGINT. It reads our orders on its
// input and reports on its output; the lines that it runs have streams of their own.
type shell struct {
	job  *job
	user int
	// reports has the latest report, and ended ends once the job's exit is known.
	reports chan report
	ended   context.Context

	// turn is held for the length of a line, and guards the rest.
	turn   chan struct{}
	lines  uint64
	status int
}

type report struct {
	line   uint64
	status int
}

// abortSignal makes the shell give up its line as soon as the program that it waits for has ended.
// SIGINT alone is ignored unless that program died of it. This is SIGVTALRM, which scripts leave alone.
const abortSignal = 26

// preamble sets a shell up. Where `set -e` would end bash, the ERR trap gives up the line instead.
const preamble = `PS1= PS2=; unset HISTFILE MAILCHECK MAILPATH
__belljar_begin() { \command printf .; return "$1"; }
__belljar_end() { \command printf '\nbelljar %s %s\n' "$1" "${__belljar_status:-$2}"; __belljar_status=; case ${__belljar_errexit-} in on) __belljar_errexit=; set -e; esac; }
trap '{ \command kill -INT $$; } 2>/dev/null' 26
case ${BASH_VERSION-} in ?*) set -E +H +o history
trap '{ case $?,$BASH_SUBSHELL,$- in *,0,*e*) __belljar_status=$? __belljar_errexit=on; set +e; \command kill -INT $$; esac; } 2>/dev/null' ERR; esac
`

// openShell finds a shell or starts it, and says which.
func (js *jobs) openShell(l guest.Launch) (s *shell, fresh bool, err error) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if l.Login != "" {
		if _, err := login(&l.Command, l.Login); err != nil {
			return nil, false, err
		}
	}
	if j := js.find(l.Shell); j != nil && j.shell != nil && !j.reaped.Load() {
		if l.Login != "" && l.User != j.shell.user {
			return nil, false, &guest.Refusal{Cause: guest.Exists, Text: fmt.Sprintf("the shell %q belongs to user %d; use another shell for another user", l.Shell, j.shell.user)}
		}
		return j.shell, false, nil
	}
	start := guest.Launch{Command: l.Command, Login: l.Login, Name: l.Shell, Input: true, Background: true}
	start.Argv = []string{bestShell(l.Command), "-i", "+m"}
	if strings.HasSuffix(start.Argv[0], "bash") {
		start.Argv = []string{start.Argv[0], "--norc", "--noediting", "-i", "+m"}
	}
	j, err := js.start(start)
	if err != nil {
		return nil, false, err
	}
	ended, end := context.WithCancel(context.Background())
	s = &shell{job: j, user: l.User, reports: make(chan report, 1), ended: ended, turn: make(chan struct{}, 1)}
	j.shell, j.about.Shell, j.about.Input = s, l.Shell, false
	s.order("exec 2>/dev/null\n" + preamble)
	go func() {
		exit := j.carry(s.listen(), func(guest.Kind, []byte) {})
		j.change(func() { j.about.Exit = &exit })
		end()
		js.retire(j, false)
	}()
	return s, true, nil
}

// order is short, so it fits the pipe. If the shell has gone, ended says so.
func (s *shell) order(text string) { _, _ = s.job.stdin.WriteString(text) }

// listen picks the reports out of the shell's own output.
func (s *shell) listen() sink {
	var partial []byte
	return func(kind guest.Kind, data []byte) {
		if kind != guest.Stdout {
			return
		}
		lines := bytes.Split(append(partial, data...), []byte("\n"))
		partial = lines[len(lines)-1]
		partial = partial[:min(len(partial), 64)]
		for _, text := range lines[:len(lines)-1] {
			var r report
			if _, err := fmt.Sscanf(string(text), "belljar %d %d", &r.line, &r.status); err == nil {
				select {
				case <-s.reports:
				default:
				}
				s.reports <- r
			}
		}
	}
}

var errShellEnded = errors.New("the shell ended before it could run the line; the next line starts a new one")

// runLine waits for the shell's turn, which counts against the line's time, and starts the line.
func (js *jobs) runLine(ctx context.Context, l *guest.Launch) (*job, error) {
	if l.Timeout > 0 {
		deadline := time.Now().Add(l.Timeout)
		defer func() { l.Timeout = max(time.Until(deadline), time.Millisecond) }()
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	s, fresh, err := js.openShell(*l)
	if err != nil {
		return nil, err
	}
	if !take(ctx, s.turn) {
		return nil, &guest.Refusal{Cause: guest.Exists, Text: fmt.Sprintf("the shell %q is still busy with another line; wait for that, or use another shell", l.Shell)}
	}
	if s.job.reaped.Load() && !fresh {
		<-s.turn
		return js.runLine(ctx, l)
	}
	line, err := s.begin(*l)
	if err != nil {
		<-s.turn
		return nil, err
	}
	j := newJob(line.process, line.mark, guest.Job{ID: jobID(js.last.Add(1)), Argv: shown(*l), Shell: l.Shell, NewShell: fresh, Background: l.Background})
	j.line = line
	js.mu.Lock()
	defer js.mu.Unlock()
	js.all = append(js.all, j)
	return j, nil
}

// script is what the shell reads for a line. Its first act is to write a byte, by which we know
// that the line's streams are open.
func script(l guest.Launch, status int) string {
	setup := ""
	if l.Chdir != "" {
		setup += ` \command cd -- ` + quote(l.Chdir) + " || return;"
	}
	for _, variable := range l.Set {
		setup += ` \command export ` + quote(variable) + " || return;"
	}
	return `{ __belljar_begin ` + strconv.Itoa(status) + " && :; } 2>/dev/null;" + setup + "\n" + l.Line + "\n"
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
