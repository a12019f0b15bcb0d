package cli

import (
	"os"

	"golang.org/x/sys/windows"
)

// takesEscapes asks the console to act on escape sequences, which older ones would print.
func takesEscapes(f *os.File) bool {
	var mode uint32
	console := windows.Handle(f.Fd())
	return windows.GetConsoleMode(console, &mode) == nil && windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
