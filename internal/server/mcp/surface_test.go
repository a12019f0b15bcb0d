package mcp

import (
	"fmt"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"belljar/internal/surface"
)

func TestSurfaceOfTheTools(t *testing.T) {
	near, far := sdk.NewInMemoryTransports()
	served, err := newServer(Options{}, nil).protocol.Connect(t.Context(), far, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer served.Close()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	var facts []string
	for tool, err := range session.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		// Clients approve calls by these.
		facts = append(facts, fmt.Sprintf("%s read-only=%t destructive=%t", tool.Name, tool.Annotations.ReadOnlyHint, *tool.Annotations.DestructiveHint))
		facts = append(facts, surface.Schema(tool.Name+" input", tool.InputSchema)...)
		facts = append(facts, surface.Schema(tool.Name+" output", tool.OutputSchema)...)
	}
	surface.Hold(t, "mcp", facts)
}
