package server

import (
	"fmt"
	"strings"
	"testing"

	"belljar/internal/api"
)

func TestACommandPastALimitIsRefused(t *testing.T) {
	variables := map[string]string{}
	for i := range mostVariables + 1 {
		variables[fmt.Sprint("A", i)] = ""
	}
	for want, c := range map[string]api.Command{
		"512 KiB":        {Line: strings.Repeat("x", mostWords+1)},
		"128 KiB":        {Line: "true", Labels: map[string]string{"a": strings.Repeat("x", mostLabels)}},
		"1000 variables": {Line: "true", Env: variables},
	} {
		if _, err := launchOf(c); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
