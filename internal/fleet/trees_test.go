package fleet

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"belljar/internal/guest"
)

func TestAGuestThatWithholdsItsFilesDoesNotHoldUpASnapshot(t *testing.T) {
	ours, theirs := net.Pipe()
	go func() { _, _ = io.Copy(io.Discard, theirs) }()
	agent, err := guest.NewClient(ours)
	if err != nil {
		t.Fatal(err)
	}
	defer agent.Close()
	trees, err := writeTrees(t.Context(), &machine{plan: &plan{}, agent: agent}, t.TempDir(), time.Millisecond)
	if err != nil || len(trees) == 0 {
		t.Fatalf("got %v and %v", trees, err)
	}
	for _, tree := range trees {
		if !strings.Contains(tree.Missing, "took more than") {
			t.Errorf("%+v does not say why it is missing", tree)
		}
	}
}
