package clients

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAConfigPastALimitIsNotRead(t *testing.T) {
	for depth, want := range map[int]string{maxDepth: "", maxDepth + 1: "it is nested too deeply for a config"} {
		if _, _, cause := readJSON(strings.Repeat("[", depth) + strings.Repeat("]", depth)); cause != want {
			t.Errorf("%d levels gave %q", depth, cause)
		}
	}
	path := filepath.Join(t.TempDir(), "config.json")
	if err := cmp.Or(os.WriteFile(path, nil, 0o600), os.Truncate(path, maxConfig+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := readText(path); !strings.Contains(fmt.Sprint(err), "larger than 64 MiB") {
		t.Errorf("got %v", err)
	}
}
