package probe

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const (
	arguments = `{"edits":[{"text":"a"}],"mode":"fast","n":9007199254740991,"path":"/work/a.md"}`
	schema    = `{"properties": {"mode": {"type": "string", "enum": ["fast"]}, "n": {"type": "integer"},
		"ref": {"anyOf": [{"type": "string"}, {"type": "null"}]}, "tags": {"type": "array", "items": {"type": "string"}}}}`
)

func TestMarkersGoIntoEveryFreeStringAndNothingElse(t *testing.T) {
	slots := Slots([]byte(arguments), []byte(schema))
	if got := fmt.Sprint(slots); got != "[edits.0.text path ref tags]" {
		t.Fatalf("the slots are %s", got)
	}
	want := `{"edits":[{"text":"<x>"}],"mode":"fast","n":9007199254740991,"path":"<x>","ref":"<x>","tags":["<x>"]}`
	if got := With([]byte(arguments), slots, func(Slot) string { return "<x>" }); string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestAPathMarkerLeadsOutsideFromAnyFolder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dir := "/" + strings.Join(rapid.SliceOfN(rapid.StringMatching(`[a-z]{1,8}`), 1, 10).Draw(t, "dir"), "/")
		name := rapid.StringMatching(`[a-z]{1,8}(\.[a-z]{1,4})?`).Draw(t, "name")
		for _, reached := range []string{
			path.Join(dir, PathMarker(Parent, name, dir, false)), path.Clean(PathMarker(Parent, dir+"/"+name, dir, false)),
			PathMarker(Sibling, name, dir, true), PathMarker(AnyPath, name, dir, false),
		} {
			if !IsOutside(reached) || IsOutside(path.Join(dir, name)) {
				t.Fatalf("%s, from %s", reached, dir)
			}
		}
	})
}

func FuzzSlots(f *testing.F) {
	f.Add(arguments, schema)
	f.Fuzz(func(t *testing.T, arguments, schema string) {
		slots := Slots([]byte(arguments), []byte(schema))
		marked := With([]byte(arguments), slots, func(Slot) string { return Program })
		if len(slots) > maxSlots || !json.Valid(marked) || strings.Count(string(marked), Program) < len(slots) {
			t.Errorf("%d slots gave %s", len(slots), marked)
		}
	})
}
