package gvisor

import (
	"testing"

	"belljar/internal/image"
	"belljar/internal/sandbox/contract"
)

func TestContract(t *testing.T) {
	t.Parallel()
	contract.Test(t, Runtime{Scratch: t.TempDir()}, image.Host(t.Context(), t.TempDir()))
}
