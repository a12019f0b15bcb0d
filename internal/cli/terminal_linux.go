package cli

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"belljar/internal/guest"
)

// takeTerminal hands our terminal's keys and size to a guest's, until restore is called.
func takeTerminal(keys bool, signals chan<- os.Signal) (size guest.Size, restore func(), err error) {
	signal.Notify(signals, syscall.SIGWINCH)
	restore = func() {}
	if fd := int(os.Stdin.Fd()); keys && term.IsTerminal(fd) {
		state, err := term.MakeRaw(fd)
		if err != nil {
			return size, nil, fmt.Errorf("cannot set up the terminal: %w; leave out -t", err)
		}
		restore = func() { _ = term.Restore(fd, state) }
	}
	return terminalSize(), restore, nil
}

func terminalResized(s os.Signal) (guest.Size, bool) { return terminalSize(), s == syscall.SIGWINCH }

func terminalSize() guest.Size {
	for _, f := range []*os.File{os.Stdout, os.Stdin} {
		if cols, rows, err := term.GetSize(int(f.Fd())); err == nil && cols > 0 {
			return guest.Size{Rows: uint16(rows), Cols: uint16(cols)}
		}
	}
	return guest.Size{Rows: 24, Cols: 80}
}

// foreignOwner is the user who owns path if we are root, and otherwise 0.
func foreignOwner(path string) int {
	info, err := os.Stat(path)
	if err != nil || os.Geteuid() != 0 {
		return 0
	}
	return int(info.Sys().(*syscall.Stat_t).Uid)
}
