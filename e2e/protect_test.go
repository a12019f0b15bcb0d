package e2e

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const gitIdentity = "export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@b.test GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@b.test\n"

// onHost runs a script outside any sandbox, in one of the machine's folders.
func (m *machine) onHost(dir, script string) string {
	m.Helper()
	must(m.T, os.MkdirAll(m.path(dir), 0o755))
	command := exec.CommandContext(m.Context(), "sh", "-ec", gitIdentity+script)
	command.Dir, command.Env = m.path(dir), m.env
	out, err := command.CombinedOutput()
	if err != nil {
		m.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

// everyFile gives the mode and content of all that is in a folder.
func (m *machine) everyFile(dir string) map[string]string {
	all := map[string]string{}
	must(m.T, filepath.WalkDir(m.path(dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		data, _ := os.ReadFile(path)
		link, _ := os.Readlink(path)
		all[path] = fmt.Sprint(info.Mode(), link, string(data))
		return nil
	}))
	return all
}

// eachRefused makes a script that prints each line that was not refused.
func eachRefused(lines string) string {
	script := ""
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		quoted := "'" + strings.ReplaceAll(strings.TrimSpace(line), "'", `'\''`) + "'"
		script += fmt.Sprintf(`said=$(eval %s 2>&1); case $said in *'Permission denied'*) ;; *) echo %[1]s ": $said";; esac`+"\n", quoted)
	}
	return script
}

func TestGuardedFolderRefusesWhatTheHostWouldObey(t *testing.T) {
	m := newMachine(t)
	m.onHost("project", `
		git init -q . && git commit -q --allow-empty -m first && git config core.hooksPath tools/checks
		git init -q deep/er/nested && git init -q --bare served && git worktree add -q tree
		mkdir -p .git/modules/lib && git init -q --bare .git/modules/lib/one
		mkdir -p .vscode app/.claude dotfiles plain/hooks empty almost/objects almost/refs .config scripts
		for f in .vscode/tasks.json app/.claude/settings.json dotfiles/bashrc scripts/lint note .git/hooks/pre-push; do echo old > $f; done
		ln -s dotfiles/bashrc .bashrc && ln -s ../../scripts/lint .git/hooks/pre-commit
		ln .git/hooks/pre-push second-name && ln -s .git/hooks shortcut`)
	before := m.everyFile("project")
	m.onHost("project", "ln app/.claude/settings.json third-name")
	r := m.sh(eachRefused(`
		echo x > .mcp.json
		echo x > .MCP.Json
		echo x > empty/CLAUDE.md
		mkdir .claude
		mkdir .config/autostart
		echo x >> .vscode/tasks.json
		truncate -s 0 .vscode/tasks.json
		chmod +x .vscode/tasks.json
		touch .vscode/tasks.json
		rm .vscode/tasks.json
		mv note .vscode/tasks.json
		mv .vscode/tasks.json moved
		ln .vscode/tasks.json linked
		ln note .mcp.json
		ln -s note .mcp.json
		ln -s .vscode/tasks.json linked
		ln -s plain empty/.config
		python3 -c 'import os; os.setxattr(".vscode/tasks.json", "user.a", b"b")'
		python3 -c 'import os; os.mknod(".mcp.json")'
		python3 -c 'import ctypes, os; c = ctypes.CDLL(None, use_errno=True); c.renameat2(-100, b"plain", -100, b"app", 2); print(os.strerror(ctypes.get_errno()))'
		echo x > .git/hooks/post-commit
		echo x > shortcut/post-commit
		echo x > second-name
		chmod +x second-name
		python3 -c 'import os; os.truncate("second-name", 0)'
		exec 7< third-name; rm third-name; echo x > /proc/self/fd/7
		echo x >> .git/config
		echo x > .git/commondir
		echo x > .git/worktrees/tree/config.worktree
		echo x > .git/worktrees/tree/commondir
		echo x > .git/modules/lib/one/hooks/post-checkout
		mkdir .git/modules/two
		echo x > tree/.git
		rm tree/.git
		rm .git/HEAD
		mv .git away
		mv .git/hooks away
		mv plain empty/.git
		mv plain empty/.config
		mkdir empty/.git
		echo x > empty/.git
		ln -s ../plain empty/.git
		echo x > deep/er/nested/.git/hooks/pre-commit
		mv deep away
		mv app away
		echo x > served/hooks/update
		echo x >> served/config
		mv served away
		echo x > almost/HEAD
		mkdir -p tools/checks
		echo x > dotfiles/bashrc
		mv dotfiles away
		rm .bashrc
		echo x > scripts/lint
		chmod u+s note`), "--mount", "project:/work:guarded", "--workdir", "/work").exits(0)
	equal(t, "what was not refused", r.stdout, "")
	must(t, os.Remove(m.path("project/tools")))
	after := m.everyFile("project")
	for path := range after {
		equal(t, path, after[path], before[path])
	}
	equal(t, "the number of files", len(after), len(before))
}

func TestGuardedFolderAllowsOrdinaryWork(t *testing.T) {
	m := newMachine(t)
	m.onHost("project", "git init -q -b main . && mkdir .vscode && echo kept > .vscode/settings.json && git add . && git commit -qm first")
	m.sh(gitIdentity+`set -ex
		test "$(cat .vscode/settings.json)" = kept
		mkdir -p src/hooks/deep config && echo one > src/hooks/deep/a && echo two > a.tmp && mv a.tmp src/hooks/deep/a
		mv src lib && chmod +x lib/hooks/deep/a && ln -s lib link && echo kernel > .config && touch HEAD && rm HEAD
		echo a > first && ln first second && echo b >> second && rm second && rmdir config
		for i in 1 2; do echo $i >> 'x (deleted)'; done; rm 'x (deleted)'
		python3 -c 'import tempfile; f = tempfile.TemporaryFile(dir="."); f.write(b"ab"); f.truncate(1)'
		git status --short && git add . && git commit -qm second
		git branch hooks/config && git checkout -q hooks/config && echo three > lib/b && git add . && git commit -qm third
		git checkout -q main && echo c >> first && git stash -q && git stash pop -q && git merge -q hooks/config
		git branch -d hooks/config && git tag v1 && git gc -q && git log --oneline
		for mode in delete wal; do python3 -c "
import sqlite3
db = sqlite3.connect('$mode.db')
db.executescript('pragma journal_mode=$mode; create table t(a); begin; insert into t values(1); commit')
assert db.execute('select a from t').fetchall() == [(1,)]"; done`,
		"--mount", "project:/work:guarded", "--workdir", "/work").exits(0, "third")
	equal(t, "what the host sees", m.onHost("project", "git fsck --no-dangling; git log --format=%s; cat lib/hooks/deep/a first"),
		"third\nsecond\nfirst\ntwo\na\nb\nc\n")
}

func TestGuardedFolderFollowsTheHost(t *testing.T) {
	m := newMachine(t)
	m.folder("project", files{"draft/settings.json": "old\n", "note": "old\n"})
	p := m.shell(`cat note; cd draft; cat settings.json; echo ready
		until test -e /work/go; do sleep 0.05; done
		cat /work/note
		`+eachRefused("echo x > settings.json\necho x > more.json"), "--mount", "project:/work:guarded", "--workdir", "/work").start()
	p.untilPrinted("ready")
	m.onHost("project", "mv draft .claude && echo new > note && touch go")
	equal(t, "what was printed", p.wait().exits(0).stdout, "old\nold\nready\nnew\n")
	equal(t, "the settings", m.read("project/.claude/settings.json"), "old\n")
}

func TestGuardedFolderHidesOurOwnState(t *testing.T) {
	m := newMachine(t)
	m.setenv("BELLJAR_HOME", m.path("home/via/belljar"))
	m.onHost("home", "mkdir -p data/deep && ln -s data/deep via && echo mine > data/deep/other")
	whole := []string{"--mount", m.dir + ":guarded", "--workdir", m.path("home")}
	refused := eachRefused(`
		mkdir data/deep/belljar
		ln -s other data/deep/belljar
		mv data/deep/other data/deep/belljar
		mv data/deep data/away
		mv data away
		chmod 0 data
		rm via
		mv ../cache ../away
		echo x > ../belljar`)
	equal(t, "what was not refused", m.sh(refused, whole...).exits(0).stdout, "")
	absent(t, m.path("home/data/deep/belljar"))

	m.write("home/data/deep/belljar/key", secret)
	r := m.sh(refused+`ls -A via/ ../cache; grep -r '' .; ! cat via/belljar/key && ! cd data/deep/belljar && ! test -e ../belljar`, whole...).exits(0)
	equal(t, "what was seen", r.stdout, "../cache:\n\nvia/:\nother\n./data/deep/other:mine\n")
	m.sh("true", "--mount", "home/via/belljar/key:/key:guarded").refuses(125, "belljar's own")
}

func TestMountsGiveNoWayToTheHostsSocketsOrPipes(t *testing.T) {
	m := newMachine(t)
	m.onHost("s", "mkfifo pipe")
	dir, err := os.Open(m.path("s"))
	must(t, err)
	defer dir.Close()
	// The socket's own path may be longer than bind allows.
	listener, err := net.Listen("unix", fmt.Sprintf("/proc/self/fd/%d/socket", dir.Fd()))
	must(t, err)
	defer listener.Close()
	// With a reader on the host, opening the real pipe would succeed.
	pipe, err := syscall.Open(m.path("s/pipe"), syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	must(t, err)
	defer syscall.Close(pipe)
	for _, mode := range []string{"ro", "rw", "guarded"} {
		r := m.belljar("run", "--mount", "s:/s:"+mode, "--", "python3", "-c", `
import os, socket
print(sorted(os.listdir("/s")))
for attempt in lambda: socket.socket(socket.AF_UNIX).connect("/s/socket"), lambda: os.write(os.open("/s/pipe", os.O_WRONLY | os.O_NONBLOCK), b"x"):
    try: attempt()
    except OSError: print("refused")`).exits(0)
		equal(t, mode, r.stdout, "['pipe', 'socket']\nrefused\nrefused\n")
	}
}

func TestGuardedFolderCanTakeThePlaceOfTheGuestsOwn(t *testing.T) {
	m := newMachine(t)
	m.write("project/given", "from the host")
	for _, path := range []string{"/tmp", "/home/user"} {
		r := m.sh("cat given\n"+eachRefused("echo x > .bashrc"), "--mount", "project:"+path+":guarded", "--workdir", path).exits(0)
		equal(t, path, r.stdout, "from the host")
	}
}
