package oci

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

func TestWhatIsPastALimitIsRefused(t *testing.T) {
	document := func(content string) error { _, err := readDocument(strings.NewReader(content)); return err }
	resolved := func(layers, size int) error {
		list := func(item string) string { return strings.TrimSuffix(strings.Repeat(item+",", layers), ",") }
		config := `{"rootfs":{"diff_ids":[` + list(`"`+digest(nil)+`"`) + `]}}`
		manifest := fmt.Sprintf(`{"config":{"digest":%q},"layers":[%s]}`, digest([]byte(config)), list(fmt.Sprintf(`{"digest":%q,"size":%d}`, digest(nil), size)))
		_, err := resolve([]byte(manifest), func(string, bool) ([]byte, error) { return []byte(config), nil })
		return err
	}
	if err := cmp.Or(document(strings.Repeat(" ", maxDocument)), resolved(maxLayers, 1)); err != nil {
		t.Error(err)
	}
	for want, err := range map[string]error{
		"larger than 8 MiB": document(strings.Repeat(" ", maxDocument+1)),
		"too many values":   document(strings.Repeat("{},", 1<<20)),
		"at most 256":       resolved(maxLayers+1, 1),
		"absurd size":       resolved(1, maxBytes+1),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
