package cli

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"pgregory.net/rapid"

	"belljar/internal/api"
)

func TestOnlyDecodedValuesCrowdADocument(t *testing.T) {
	many := "[" + strings.Repeat("0,", maxTokens) + "0]"
	for start, want := range map[string]bool{`{"findings":`: true, `{"arguments":{"a":`: false, `{"arguments":`: true, `["arguments",{"a":`: true} {
		if got := crowded([]byte(start + many)); got != want {
			t.Errorf("after %s: %v", start, got)
		}
	}
}

func FuzzDocument(f *testing.F) {
	f.Add([]byte("\xef\xbb\xbf{\"arguments\":[1],\"a\":{}}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := decodeDocument(bytes.NewReader(data)); err != nil && len(data) < maxTokens {
			t.Error(err)
		}
	})
}

func FuzzFlagValues(f *testing.F) {
	for _, seed := range []string{"7d", "12h", "NaNd", "-1e99d", "data:/mnt:rw"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		if age, err := parseAge(arg); err == nil && age < 0 {
			t.Errorf("%q is the age %v", arg, age)
		}
		if a, err := parseAttachment(arg); err == nil && a.Write && !strings.HasSuffix(arg, ":rw") {
			t.Errorf("%q may write", arg)
		}
	})
}

func TestADocumentComesBackHoweverAShellSavedIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		document, _ := json.Marshal(rapid.MapOf(rapid.String(), rapid.String()).Draw(t, "document"))
		wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+string(document))))
		for _, saved := range [][]byte{document, append([]byte("\ufeff"), document...), wide} {
			if got, err := decodeDocument(bytes.NewReader(saved)); err != nil || !bytes.Equal(got, document) {
				t.Fatalf("got %q, %v", got, err)
			}
		}
	})
}

func TestAgesAndAttachmentsAreReadAsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		age := time.Duration(rapid.IntRange(0, 9999).Draw(t, "days")) * 24 * time.Hour
		for _, arg := range []string{age.String(), fmt.Sprint(age.Hours()/24, "d")} {
			if got, err := parseAge(arg); err != nil || got != age {
				t.Fatalf("%s is %v, %v", arg, got, err)
			}
		}
		mode := rapid.SampledFrom([]string{"", ":ro", ":rw"}).Draw(t, "mode")
		want := api.Attachment{Name: rapid.StringMatching(`[row]{1,3}`).Draw(t, "name"), Path: rapid.StringMatching(`(/[row]{1,3}){0,2}`).Draw(t, "path"), Write: mode == ":rw"}
		if got, err := parseAttachment(strings.TrimSuffix(want.Name+":"+want.Path, ":") + mode); err != nil || got != want {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}
