//go:build !linux

package cli

// No sandbox starts here, so there is no guest to hand a mount to.
func foreignOwner(string) int { return 0 }
