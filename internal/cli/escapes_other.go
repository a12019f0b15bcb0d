//go:build !windows

package cli

import (
	"os"

	"golang.org/x/term"
)

// takesEscapes says whether f is a terminal that acts on escape sequences.
func takesEscapes(f *os.File) bool {
	return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}
