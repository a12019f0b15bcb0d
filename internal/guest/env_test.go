package guest

import (
	"slices"
	"testing"
)

func TestVariables(t *testing.T) {
	base := []string{"A=1", "PATH=/bin", "AB=2"}
	if got, want := WithEnv(base, "A=3", "PATH=/x", "A=4"), []string{"AB=2", "PATH=/x", "A=4"}; !slices.Equal(got, want) {
		t.Errorf("WithEnv gave %q, want %q", got, want)
	}
	if got, want := WithPrograms(base, "PATH=/x", "B=", "PATH=/y"), []string{"A=1", "AB=2", "B=", "PATH=/y:/x:/bin"}; !slices.Equal(got, want) {
		t.Errorf("WithPrograms gave %q, want %q", got, want)
	}
	if want := []string{"A=1", "PATH=/bin", "AB=2"}; !slices.Equal(base, want) {
		t.Errorf("the caller's list became %q", base)
	}
}
