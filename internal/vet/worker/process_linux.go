package worker

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"belljar/internal/scratch"
)

const self = "/proc/self/exe"

func command(dir *scratch.Dir) *exec.Cmd {
	return &exec.Cmd{
		Path: self, Args: []string{roleName, dir.Path}, Env: []string{}, ExtraFiles: []*os.File{dir.Lock},
		// In a session of its own, it is not ended along with our group, and so can clean up.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
}

func roleArgs() []string { return os.Args }

func confine() error {
	signal.Ignore(syscall.SIGPIPE)
	syscall.Umask(0o022)
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, maxMemory)
	limit.Max = limit.Cur
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &limit)
}

// cleanUp starts afresh to remove the folder, which stops every job that is still writing to it.
func cleanUp(dir string) error { return syscall.Exec(self, []string{roleName, dir, "remove"}, nil) }
