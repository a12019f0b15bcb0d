// Package tied starts the servers that tests use, so that none outlives its test.
package tied

import (
	"cmp"
	"os/exec"
	"runtime"
	"syscall"
)

// Start has launch start a command, which gets signal when this process ends. The channel is closed once it has ended.
func Start(cmd *exec.Cmd, signal syscall.Signal, launch func(*exec.Cmd) error) (ended chan struct{}, _ error) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, new(syscall.SysProcAttr))
	cmd.SysProcAttr.Pdeathsig = signal
	launched, ended := make(chan error), make(chan struct{})
	go func() {
		defer close(ended)
		runtime.LockOSThread() // The parent-death signal follows the thread.
		err := launch(cmd)
		if launched <- err; err == nil {
			_ = cmd.Wait()
		}
	}()
	return ended, <-launched
}
