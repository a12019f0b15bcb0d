package lsp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"belljar/internal/api"
)

func TestMessagesComeBackWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var wire bytes.Buffer
		methods := rapid.SliceOf(rapid.String()).Draw(t, "methods")
		for _, method := range methods {
			wire.WriteString(rapid.SampledFrom([]string{"", "\r\n", "a banner\n\n", "Content-Type: a\r\n"}).Draw(t, "before"))
			writeFrame(&wire, object{"method": method})
		}
		frames := bufio.NewReader(iotest.OneByteReader(&wire))
		for _, method := range methods {
			var m message
			if body, err := readFrame(frames); err != nil || json.Unmarshal(body, &m) != nil || m.Method != method {
				t.Fatalf("got %q, %v", body, err)
			}
		}
	})
}

func framed(body string) string { return fmt.Sprintf("content-length:%d\n\n%s", len(body), body) }

func TestAServerIsHeldToBounds(t *testing.T) {
	for wire, want := range map[string]string{
		"Content-Length: 99999999999\r\n\r\n":                      "length",
		"Content-Length: -1\r\n\r\n":                               "length",
		strings.Repeat("chatter\n", maxHeaders):                    "text in place",
		strings.Repeat("a", 2*maxHeaders):                          "text in place",
		framed("[1"):                                               "not JSON-RPC",
		strings.Repeat(framed(`{"id":1,"method":"a"}`), maxOwed+1): "reads no answers",
	} {
		if err := newSession(nil, api.LanguageServer{}).read(strings.NewReader(wire)); !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v", wire, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(framed(`{"id":1,"method":"workspace/configuration","params":{"items":[{"section":"a.b"}]}}`))
	f.Add(framed(`{"method":"textDocument/publishDiagnostics","params":{"uri":"file:///a","diagnostics":[{}]}}`))
	f.Fuzz(func(t *testing.T, wire string) {
		s := newSession(nil, api.LanguageServer{Settings: []byte(`{"a":{"b":1}}`)})
		s.read(strings.NewReader(wire))
		for len(s.owed) > 0 {
			if err := writeFrame(new(bytes.Buffer), <-s.owed); err != nil {
				t.Errorf("cannot answer: %v", err)
			}
		}
		if _, err := json.Marshal(s.all()); err != nil {
			t.Errorf("cannot give the diagnostics: %v", err)
		}
	})
}

func TestDiagnosticsOfAnOlderTextAreIgnored(t *testing.T) {
	s := newSession(nil, api.LanguageServer{})
	s.expect("/a b", 2)
	s.publish([]byte(`{"uri":"file:///a%20b","version":1,"diagnostics":[1]}`))
	if got := s.all(); len(got) != 1 || !got[0].Stale || len(got[0].Diagnostics) != 0 {
		t.Errorf("after the old: %+v", got)
	}
	s.publish([]byte(`{"uri":"file:///a%20%62","version":2,"diagnostics":[1,2]}`))
	if got := s.all(); len(got) != 1 || got[0].Stale || len(got[0].Diagnostics) != 2 {
		t.Errorf("after the new: %+v", got)
	}
}

func TestDiagnosticsAreBoundedAndKeepTheOpenFiles(t *testing.T) {
	s := newSession(nil, api.LanguageServer{})
	s.expect("/open", 1)
	s.record("/open", 1, []byte("[1]"))
	large := make([]byte, 1<<20)
	for i := range 100 {
		s.record(fmt.Sprint("/", i), 0, large)
	}
	if s.size > maxKept || len(s.files) > 17 || string(s.files["/open"].list) != "[1]" {
		t.Errorf("%d files of %d bytes are kept", len(s.files), s.size)
	}
}
