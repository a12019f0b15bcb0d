// Package wait is what the keeper of a lasting sandbox turns into, once it has nothing left to do
// but clean up.
//
// It does its work during initialisation and imports next to nothing, so that it never holds the
// megabytes of tables that the rest of the binary builds.
package wait

import (
	"os"
	"os/signal"
	"strconv"
	"syscall"
)

const name = "belljar-keeper-waiting"

// Become replaces this process with one that waits for the end of control, kills the children and
// removes dir.
func Become(control int, dir string, lock *os.File, children ...int) {
	args := []string{name, dir, strconv.Itoa(control)}
	for _, pid := range children {
		args = append(args, strconv.Itoa(pid))
	}
	for _, fd := range []uintptr{2, uintptr(control), lock.Fd()} {
		if _, _, errno := syscall.Syscall(syscall.SYS_FCNTL, fd, syscall.F_SETFD, 0); errno != 0 {
			return
		}
	}
	_ = syscall.Exec("/proc/self/exe", args, []string{"GOMAXPROCS=1", "GOGC=off"})
}

func init() {
	if os.Args[0] != name || len(os.Args) < 3 {
		return
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go func() {
		control, _ := strconv.Atoi(os.Args[2])
		_, _ = os.NewFile(uintptr(control), "control").Read(make([]byte, 1))
		stop <- syscall.SIGHUP
	}()
	<-stop
	// Nobody else reaps them, so these numbers are still theirs.
	for _, arg := range os.Args[3:] {
		if pid, _ := strconv.Atoi(arg); pid > 0 {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	for err := error(nil); err == nil || err == syscall.EINTR; { //nolint:errorlint // It is a bare number.
		_, err = syscall.Wait4(-1, nil, 0, nil)
	}
	if err := os.RemoveAll(os.Args[1]); err != nil {
		_, _ = os.Stderr.WriteString(err.Error())
		os.Exit(1)
	}
	os.Exit(0)
}
