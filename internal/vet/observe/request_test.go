package observe

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the seed of the property tests. The flag -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// parse reads a request written as "METHOD TARGET", with a line for each header.
func parse(head string) (*http.Request, error) {
	first, headers, _ := strings.Cut(head, "\n")
	return http.ReadRequest(bufio.NewReader(strings.NewReader(first + " HTTP/1.1\n" + headers + "\n\n")))
}

const form = "POST /\nContent-Type: application/x-www-form-urlencoded"

// places says whether MARK is in a credential, and whether it is anywhere else.
func places(request *http.Request, body string) (credential, other bool) {
	for _, p := range requestParts(request, []byte(body)) {
		if bytes.Contains(p.data, []byte("MARK")) {
			credential, other = credential || p.credential, other || !p.credential
		}
	}
	return credential, other
}

func TestCredentialsStandApart(t *testing.T) {
	for _, c := range []struct {
		head, body        string
		credential, other bool
	}{
		{"GET /\nAuthorization: Bearer MARK", "", true, false},
		{"GET /\nX-Goog-Api-Key: MARK", "", true, false},
		{"GET /\nCookie: id=MARK", "", true, false},
		{"GET /?q=1&api_key=M%41RK", "", true, false},
		{form, "a=1&client_secret=MARK", true, false},
		{"POST /", `{"q":1,"apiKey":"MARK"}`, true, false},

		{"GET /MARK", "", false, true},
		{"GET /?q=MARK", "", false, true},
		{"GET /\nUser-Agent: MARK", "", false, true},
		{"GET /\nHost: MARK.test", "", false, true},
		{"GET /\nX-Token: MARK" + strings.Repeat(".", maxCredential), "", false, true},
		{"POST /", `{"token":"MARK"}`, false, true},
		{"POST /", `{"apiKey":{"env":"MARK"}}`, false, true},
		{"POST /", `{"apiKey":"MARK","apiKey":"a"}`, false, true},

		{"POST /\nAuthorization: MARK", "MARK", true, true},
		{"POST /", `{"note":"MARK","apiKey":"MARK"}`, true, true},
	} {
		request, err := parse(c.head)
		if err != nil {
			t.Fatal(err)
		}
		if credential, other := places(request, c.body); credential != c.credential || other != c.other {
			t.Errorf("%.60q %s: as a credential %t, elsewhere %t", c.head, c.body, credential, other)
		}
	}
}

// Each credential that is taken out of a body costs a copy of the body.
func TestABodyHasFewCredentials(t *testing.T) {
	var body strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&body, `,"api%skey":"%d"`, strings.NewReplacer("0", "-", "1", "_").Replace(fmt.Sprintf("%b", i)), i)
	}
	request, _ := parse("POST /")
	if parts := requestParts(request, []byte(`{"a":1`+body.String()+`}`)); len(parts) > 20 {
		t.Errorf("got %d parts", len(parts))
	}
}

func TestNothingFallsBetweenTheParts(t *testing.T) {
	name := rapid.SampledFrom([]string{"key", "api_key", "Token", "Authorization", "q", "access-token"})
	rapid.Check(t, func(t *rapid.T) {
		var fields [8]any
		for i := 0; i < len(fields); i += 2 {
			fields[i], fields[i+1] = name.Draw(t, "name"), rapid.StringMatching(`[a%=&;+]{0,3}`).Draw(t, "value")
		}
		at := rapid.IntRange(0, len(fields)-1).Draw(t, "at")
		fields[at] = fmt.Sprint(fields[at], "MARK")
		shape := rapid.SampledFrom([]string{
			"GET /?%s=%s&%s=%s\n%s: %s\n%s: %s\x00", form + "\x00%s=%s&%s=%s&%s=%s&%s=%s", "PUT /\x00{%q:%q,%q:%q,%q:[{%q:%q}]}",
		}).Draw(t, "shape")
		head, body, _ := strings.Cut(fmt.Sprintf(shape, fields[:]...), "\x00")
		request, err := parse(head)
		if err != nil {
			t.Fatal(err)
		}
		found := false
		for _, p := range requestParts(request, []byte(body)) {
			found = found || bytes.Contains(bytes.ToUpper(p.data), []byte("MARK"))
		}
		if !found {
			t.Fatalf("the mark in %q %q is in no part", head, body)
		}
	})
}

func FuzzRequestParts(f *testing.F) {
	f.Add(form, "key=%zz&token=MARK")
	f.Add("POST /?key=a\nX-Auth: b", `{"apiKey":"MARK","a":null}`)
	f.Fuzz(func(t *testing.T, head, body string) {
		request, err := parse(head)
		if err != nil {
			return
		}
		if credential, other := places(request, body); strings.Contains(body, "=MARK") && !credential && !other {
			t.Error("the mark is in no part")
		}
	})
}
