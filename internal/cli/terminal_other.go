//go:build !linux

package cli

import (
	"errors"
	"os"

	"belljar/internal/guest"
)

// No sandbox starts here, so there is no guest to hand a terminal or a mount to.

func takeTerminal(bool, chan<- os.Signal) (guest.Size, func(), error) {
	return guest.Size{}, nil, errors.ErrUnsupported
}

func terminalResized(os.Signal) (guest.Size, bool) { return guest.Size{}, false }

func foreignOwner(string) int { return 0 }
