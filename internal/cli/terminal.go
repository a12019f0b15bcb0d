package cli

import (
	"bufio"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"

	"belljar/internal/guest"
)

// windowChanged is SIGWINCH, which has this number on Linux and macOS, and which Windows lacks.
const windowChanged = syscall.Signal(28)

// takeTerminal hands our terminal's keys and size to a guest's, until restore is called.
func takeTerminal(keys bool, signals chan<- os.Signal) (size guest.Size, restore func(), err error) {
	if runtime.GOOS != "windows" {
		signal.Notify(signals, windowChanged)
	}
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

func terminalResized(s os.Signal) (guest.Size, bool) { return terminalSize(), s == windowChanged }

func terminalSize() guest.Size {
	for _, f := range []*os.File{os.Stdout, os.Stdin} {
		if cols, rows, err := term.GetSize(int(f.Fd())); err == nil && cols > 0 {
			return guest.Size{Rows: uint16(rows), Cols: uint16(cols)}
		}
	}
	return guest.Size{Rows: 24, Cols: 80}
}

func agrees(question string) bool {
	fmt.Fprint(os.Stderr, question+" [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
