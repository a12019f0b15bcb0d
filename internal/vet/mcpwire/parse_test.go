package mcpwire

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line overrides it
	os.Exit(m.Run())
}

// jsonText draws JSON with odd spacing and repeated names.
func jsonText(t *rapid.T, depth int) string {
	text := func() string {
		b, _ := json.Marshal(rapid.StringOfN(rapid.RuneFrom([]rune("aA\\\"{}[],: é\n")), 0, 3, -1).Draw(t, "text"))
		return string(b)
	}
	space := rapid.SampledFrom([]string{"", " ", "\t "}).Draw(t, "space")
	kind := rapid.IntRange(0, min(1+2*depth, 3)).Draw(t, "kind")
	if kind < 2 {
		return rapid.SampledFrom([]string{text(), "null", "true", "-1.5e3"}).Draw(t, "scalar")
	}
	var parts []string
	for range rapid.IntRange(0, 4).Draw(t, "size") {
		part := space + jsonText(t, depth-1) + space
		if kind == 3 {
			part = text() + space + ":" + part
		}
		parts = append(parts, part)
	}
	return "[{"[kind-2:kind-1] + strings.Join(parts, ",") + "]}"[kind-2:kind-1]
}

// rebuild decodes a value as encoding/json does with UseNumber.
func rebuild(v value) any {
	switch {
	case v.startsWith('{'):
		object := map[string]any{}
		for name := range v.members() {
			object[string(name)] = rebuild(v.get(string(name)))
		}
		return object
	case v.startsWith('['):
		array := []any{}
		for element := range v.elements() {
			array = append(array, rebuild(element))
		}
		return array
	case v.startsWith('"'):
		return v.text()
	case v.flag() != nil:
		return v.isTrue()
	case v.present():
		return json.Number(v)
	}
	return nil
}

func diffWithStandardLibrary(data []byte) string {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var want any
	_ = decoder.Decode(&want)
	return cmp.Diff(want, rebuild(bytes.TrimSpace(data)))
}

func TestValueAgreesWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if diff := diffWithStandardLibrary([]byte(jsonText(t, 3))); diff != "" {
			t.Fatal(diff)
		}
	})
}

func FuzzValue(f *testing.F) {
	f.Add([]byte(`{"a":[1,"\"]",{}],"\u0061":null,"b":"\ud800"}`))
	f.Add([]byte(`{"a":["cut\`))
	f.Fuzz(func(t *testing.T, data []byte) {
		for name, member := range value(data).members() {
			if !utf8.ValidString(member.text()) || len(name) > 3*len(data) {
				t.Fatalf("%q: %q", name, member)
			}
		}
		if len(data) < 200 && json.Valid(data) && utf8.Valid(data) {
			if diff := diffWithStandardLibrary(data); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func TestAMessageIsFoundBehindAnyBanner(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		banner := rapid.StringOfN(rapid.RuneFrom([]rune(`{}[]": a\`)), 0, 20, -1).Draw(t, "banner")
		result := jsonText(t, 3)
		frame := banner + call{ID: []byte("7")}.result(result)
		found := slices.ContainsFunc(slices.Collect(parseFrame([]byte(frame), false)), func(m message) bool {
			return m.repliesTo(7) && string(m.result) == result
		})
		if !found {
			t.Fatal(frame)
		}
	})
}

func FuzzFrame(f *testing.F) {
	f.Add([]byte(`hi [{"jsonrpc":"2.0","method":"a"},{"id":1,"result":{"content":[{"text":"b"}]}}] {"`), false)
	f.Add([]byte(`{"result":{"tools":[{"name":"a"},{"na`), true)
	f.Fuzz(func(t *testing.T, frame []byte, truncated bool) {
		total := 0
		for m := range parseFrame(frame, truncated) {
			total += len(m.raw)
			if !m.noise && !m.truncated && !m.raw.valid() {
				t.Fatalf("invalid message %q", m.raw)
			}
			resultText(m.result)
			namedVersions(m)
			callHeader(parseTool(m.result), m.failure)
		}
		if total > len(frame) {
			t.Fatalf("%d bytes came out of %d", total, len(frame))
		}
	})
}

func readAllEvents(r io.Reader, limit int) []event {
	reader := new(eventReader).from(r, limit, func(int) error { return nil })
	var events []event
	for {
		e, err := reader.next()
		if err != nil {
			return events
		}
		events = append(events, e)
	}
}

func TestEventsSurviveAnyLineEndingsAndSizes(t *testing.T) {
	const limit = 24
	rapid.Check(t, func(t *rapid.T) {
		sent := rapid.SliceOf(rapid.StringOfN(rapid.RuneFrom([]rune("a: \n")), 1, 2*limit, -1)).Draw(t, "data")
		newline := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "newline")
		var wire strings.Builder
		for _, data := range sent {
			fmt.Fprintf(&wire, ": comment\ndata: %s\n\n", strings.ReplaceAll(data, "\n", "\ndata: "))
		}
		got := readAllEvents(iotest.OneByteReader(strings.NewReader(strings.ReplaceAll(wire.String(), "\n", newline))), limit)
		if len(got) != len(sent) {
			t.Fatalf("got %d events", len(got))
		}
		for i, e := range got {
			if !strings.HasPrefix(sent[i], string(e.data)) || !e.truncated && len(e.data) != len(sent[i]) {
				t.Fatalf("got %+v for %q", e, sent[i])
			}
		}
	})
}

func FuzzEvents(f *testing.F) {
	f.Add([]byte("event: a\r\nid: 1\ndata: b\ndata\n\n:c\ndata: a line past the limit"))
	f.Fuzz(func(t *testing.T, wire []byte) {
		for _, e := range readAllEvents(bytes.NewReader(wire), 16) {
			if len(e.data) > 16 {
				t.Fatalf("got %q", e.data)
			}
		}
	})
}
