package e2e

import (
	"crypto/rand"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

// shell is a `belljar run` of a script.
func (m *machine) shell(script string, flags ...string) *process {
	return m.command(append(append([]string{"run"}, flags...), "--", "sh", "-c", script)...)
}

func (m *machine) sh(script string, flags ...string) result {
	m.Helper()
	return m.shell(script, flags...).start().wait()
}

func TestRunPassesStreamsByteForByte(t *testing.T) {
	m := newMachine(t)
	noise := make([]byte, 5<<20)
	built(rand.Read(noise))
	r := m.shell("tee /tmp/copy; printf 'err\\r\\n\\000' >&2; cat /tmp/copy >&2", "-i").input(string(noise)).start().wait().exits(0)
	if r.stdout != string(noise) || r.stderr != "err\r\n\x00"+string(noise) {
		t.Errorf("%d bytes went in; %d and %d other bytes came out", len(noise), len(r.stdout), len(r.stderr))
	}
	equal(t, "input without -i", m.shell("cat").input("unasked").start().wait().exits(0).stdout, "")
}

func TestExitCodesOfRun(t *testing.T) {
	m := newMachine(t)
	equal(t, "stderr", m.sh("exit 42").exits(42).stderr, "")
	m.sh("kill -USR1 $$").exits(128 + int(syscall.SIGUSR1))
	m.sh("sleep 600 & exit 0").exits(0)
	m.belljar("run", "--", "no-such-program").refuses(127, "no-such-program")
	m.belljar("run", "--", "/etc/passwd").refuses(126, "/etc/passwd")
	r := m.sh("trap '' TERM; echo so far; sleep 600", "--timeout", "5s").exits(124, "--timeout")
	equal(t, "output before the time-out", r.stdout, "so far\n")
	m.belljar("run").refuses(125, "name the command")
	for _, flags := range []string{
		"--frobnicate", "--memory lots", "--memory 1K", "--timeout -1s", "--env NOT_SET",
		"--mount ./no-such-folder:/work", "--mount .:relative", "--mount .:/proc",
	} {
		m.sh("true", strings.Fields(flags)...).refuses(125, strings.Fields(flags)[0])
	}
}

func TestRunOnATerminal(t *testing.T) {
	m := newMachine(t)
	p := m.shell(`test -t 0 && test -t 1 && stty size; read name; echo "hello, $name"
		trap 'stty size' WINCH; trap 'exit 7' INT; echo ready; while :; do sleep 600 & wait; done`, "-it").startOnTerminal(31, 97)
	p.untilPrinted("31 97")
	p.press("Sam\r")
	p.untilPrinted("hello, Sam\r\nready")
	must(t, pty.Setsize(p.keyboard, &pty.Winsize{Rows: 40, Cols: 120}))
	p.untilPrinted("40 120")
	p.press("\x03")
	p.wait().exits(7)

	m.shell("test -t 1").startOnTerminal(24, 80).wait().exits(1)
}

func TestRunPassesSignalsOn(t *testing.T) {
	m := newMachine(t)
	signalled := func(trap string, signal os.Signal) result {
		p := m.shell(trap + "; echo ready; sleep 600 & wait").start()
		p.untilPrinted("ready")
		must(t, p.Process.Signal(signal))
		return p.wait()
	}
	signalled("trap 'echo caught; exit 5' TERM", syscall.SIGTERM).exits(5, "caught")
	signalled("trap 'echo caught; exit 6' INT", syscall.SIGINT).exits(6, "caught")
	signalled("trap '' TERM", syscall.SIGTERM).exits(128 + int(syscall.SIGTERM))
}

func TestRunMounts(t *testing.T) {
	m := newMachine(t)
	shared := m.folder("shared", files{"given": "from the host"})
	must(t, os.Symlink(m.write("private", secret), m.path("shared/link")))

	r := m.sh("cat /work/given; ! touch /work/made && ! rm -f /work/given && ! cat /work/link /work/../private", "--mount", shared+":/work").exits(0)
	equal(t, "what was read", r.stdout, "from the host")
	absent(t, m.path("shared/made"))
	m.sh("cat /given && ! echo more >> /given", "--mount", "shared/given:/given:ro").exits(0, "from the host")

	m.sh("printf 'from the guest' > made && mv given moved", "--mount", "shared:/work:rw", "--workdir", "/work").exits(0)
	equal(t, "files", []string{m.read("shared/made"), m.read("shared/moved")}, []string{"from the guest", "from the host"})
	info, err := os.Stat(m.path("shared/made"))
	must(t, err)
	equal(t, "owner", int(info.Sys().(*syscall.Stat_t).Uid), os.Getuid())
}

func TestRunStartsBare(t *testing.T) {
	m := newMachine(t)
	m.setenv("PASSED", "by name")
	m.setenv("GITHUB_TOKEN", secret)
	env := m.sh("env; touch ~/left /tmp/left", "--env", "PASSED", "-e", "GIVEN=a=b c", "-e", "LANG=C").exits(0).stdout
	contains(t, env, "PASSED=by name\n", "GIVEN=a=b c\n", "LANG=C\n")
	lacks(t, env, secret, m.dir, "LANG=C.")
	m.sh("test ! -e ~/left && test ! -e /tmp/left && ! touch /usr/bin/belljar-e2e").exits(0)
	m.sh("grep Cap /proc/self/status | grep -v '0000000000000000$'").exits(1)
	m.belljar("run", "--", "python3", "-c", "import socket; socket.create_connection(('10.211.0.99', 80), 5)").exits(1, "unreachable")
}

func TestRunLimitsMemory(t *testing.T) {
	m := newMachine(t)
	const hog = `python3 -c 'import time; kept = b"x" * (300 << 20); time.sleep(%s)'`
	m.sh(strings.Replace(hog, "%s", "0", 1), "--memory", "512M").exits(0)
	m.sh(strings.Replace(hog, "%s", "60", 1), "--memory", "128M").exits(137, "128M", "--memory")
}
