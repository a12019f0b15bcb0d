package egress

import (
	"encoding/base64"
	"io"
	"net/url"
	"strings"

	"belljar/internal/gateway"
)

// putIn replaces the placeholders of this host's credentials, in headers, Basic auth and the query.
func (x *exchange) putIn(credentials []Credential) {
	for _, c := range credentials {
		if !c.isFor(x.Host) {
			continue
		}
		found := false
		swap := func(s, placeholder, value string) string {
			found = found || strings.Contains(s, placeholder)
			return strings.ReplaceAll(s, placeholder, value)
		}
		for name, values := range x.out.Header {
			// The server would send a digest of this one back, or act on parts of these.
			if name == "Sec-Websocket-Key" || name == "Range" || name == "Accept-Encoding" {
				continue
			}
			for i, value := range values {
				scheme, encoded, _ := strings.Cut(value, " ")
				pair, err := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " ="))
				if !strings.EqualFold(scheme, "Basic") || err != nil || !strings.Contains(string(pair), c.Placeholder) {
					values[i] = swap(value, c.Placeholder, string(c.Value))
					continue
				}
				real := base64.StdEncoding.EncodeToString([]byte(swap(string(pair), c.Placeholder, string(c.Value))))
				values[i] = scheme + " " + real
				x.forms = x.forms.with(real, encoded)
			}
		}
		query := strings.ReplaceAll(x.out.URL.RawQuery, percent(c.Placeholder, "-_.~", "%%%02X"), c.Placeholder)
		if strings.Contains(query, c.Placeholder) {
			x.out.URL.RawQuery = swap(query, c.Placeholder, strings.ReplaceAll(url.QueryEscape(string(c.Value)), "+", "%20"))
		}
		if found {
			x.used = append(x.used, c.Name)
		}
	}
}

// recordRequest records the request as the guest sent it, when its body ends or at done.
func (x *exchange) recordRequest() (done func()) {
	if x.tap == nil {
		return func() {}
	}
	record := x.Gather(gateway.Record{Kind: gateway.HTTP, Request: x.in})
	if x.in.ContentLength == 0 {
		_ = record.Close()
		return func() {}
	}
	x.out.Body = recordedBody{x.in.Body, record}
	return func() { _ = record.Close() }
}

type recordedBody struct {
	body   io.Reader
	record io.WriteCloser
}

func (b recordedBody) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	if _, _ = b.record.Write(p[:n]); err != nil {
		_ = b.record.Close()
	}
	return n, err
}

// Close leaves the body open, so that the rest of a request that failed can still be recorded.
func (recordedBody) Close() error { return nil }
