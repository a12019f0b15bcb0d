//go:build !linux

package tied

import (
	"errors"
	"os/exec"
	"syscall"
)

// Start needs Linux.
func Start(*exec.Cmd, syscall.Signal, func(*exec.Cmd) error) (chan struct{}, error) {
	return nil, errors.New("the tests' servers run only on Linux")
}
