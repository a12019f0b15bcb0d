//go:build !linux

package share

import "belljar/internal/sandbox"

// Owner is 0, since no guest runs here.
func Owner([]sandbox.Mount) int { return 0 }
