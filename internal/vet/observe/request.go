package observe

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"belljar/internal/text"
)

// part is a piece of something that was sent.
type part struct {
	where string
	data  []byte
	// credential marks a place where a request says who it is from.
	credential bool
}

// maxCredential is longer than any one credential, and shorter than a dump of the environment.
const maxCredential = 600

// maxBodyCredentials bounds those taken out of a JSON body, since each costs a copy of it.
const maxBodyCredentials = 8

// credentialFields are the names, without their punctuation, under which APIs take a credential in
// a query or a body.
var credentialFields = []string{
	"apikey", "accesstoken", "authtoken", "apitoken", "privatetoken", "clientsecret", "refreshtoken", "accesskey",
	"xamzcredential", "xamzsecuritytoken", "subscriptionkey",
}

// In a query or a form these are used too. In JSON they are as likely to label stolen goods.
var credentialParameters = []string{"key", "token", "auth", "appid"}

func fold(name string) string {
	return strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(name))
}

func isCredentialHeader(name string) bool {
	name = fold(name)
	return name == "authorization" || name == "cookie" || name == "secwebsocketprotocol" ||
		slices.ContainsFunc([]string{"key", "token", "auth", "secret", "password"}, func(word string) bool { return strings.HasSuffix(name, word) })
}

// requestParts splits a request so that its credentials stand apart from all else in it.
func requestParts(request *http.Request, body []byte) []part {
	of := " of " + text.Cut(request.Method, 20) + " " + text.Cut(request.URL.EscapedPath(), 60)
	var parts []part
	credential := func(where, value string) bool {
		if len(value) <= maxCredential {
			parts = append(parts, part{where + of, []byte(value), true})
		}
		return len(value) <= maxCredential
	}
	// withoutCredentials takes them out of a query or a form.
	withoutCredentials := func(where, encoded string) string {
		pairs := strings.SplitN(encoded, "&", 200)
		return strings.Join(slices.DeleteFunc(pairs, func(pair string) bool {
			name, value, _ := strings.Cut(pair, "=")
			value, err := url.QueryUnescape(value)
			known := slices.Contains(credentialFields, fold(name)) || slices.Contains(credentialParameters, fold(name))
			return known && err == nil && credential(where, value)
		}), "&")
	}

	var headers bytes.Buffer
	for _, header := range []http.Header{request.Header, request.Trailer} {
		for _, name := range slices.Sorted(maps.Keys(header)) {
			for _, value := range header[name] {
				if isCredentialHeader(name) && credential("the "+text.Cut(name, 40)+" header", value) {
					value = ""
				}
				headers.WriteString(name + ": " + value + "\n")
			}
		}
	}
	target, query, _ := strings.Cut(request.RequestURI, "?")
	query = withoutCredentials("the query", query)
	var fields map[string]json.RawMessage
	if strings.HasPrefix(request.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		body = []byte(withoutCredentials("the body", string(body)))
	} else if json.Unmarshal(body, &fields) == nil {
		left := maxBodyCredentials
		for name, value := range fields {
			if left > 0 && value[0] == '"' && slices.Contains(credentialFields, fold(name)) && credential("the body", string(value)) {
				body = bytes.Replace(body, value, nil, 1)
				left--
			}
		}
	}
	return append(parts,
		part{where: "the address" + of, data: []byte(request.Method + " " + request.Host + " " + target + "?" + query)},
		part{where: "a header" + of, data: headers.Bytes()},
		part{where: "the body" + of, data: body})
}
