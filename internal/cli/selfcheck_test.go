package cli

import (
	"slices"
	"testing"

	"belljar/internal/vetapi"
)

func TestAStoredSelfcheckKeepsOpening(t *testing.T) {
	earlier, err := readSelfcheck("testdata/v1/selfcheck.json")
	if err != nil {
		t.Fatal(err)
	}
	c := earlier.Cases[0]
	if c.Name != "fixture:careless" || c.Outcome != vetapi.SelfcheckPassed || !slices.Contains(c.Found, "ssrf") || earlier.Date.IsZero() {
		t.Errorf("got %+v", earlier)
	}
}
