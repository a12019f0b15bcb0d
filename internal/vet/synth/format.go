package synth

import (
	"net/netip"
	"net/url"
	"strings"
	"time"
)

const (
	sampleDate    = "2025-01-15"
	sampleInstant = sampleDate + "T12:00:00Z"
	sampleEmail   = "user@" + exampleHost
	sampleUUID    = "123e4567-e89b-42d3-a456-426614174000"
	sampleIPv4    = "192.0.2.1" // reserved for documentation
	sampleBase64  = "c2FtcGxl"
)

// formats holds a value of each format and, where examples are often
// placeholders such as YYYY-MM-DD, a check.
var formats = [...]struct {
	names  vocabulary
	sample string
	check  func(string) bool
}{
	{"date", sampleDate, isDate},
	{"date-time datetime", sampleInstant, isInstant},
	{"time", "12:00:00Z", isTime},
	{"duration", "PT1S", isDuration},
	{"email idn-email", sampleEmail, isEmail},
	{"uuid guid uuid4", sampleUUID, isUUID},
	{"ipv4", sampleIPv4, isIPv4},
	{"ipv6", "2001:db8::1", isIPv6},
	{"hostname idn-hostname", exampleHost, isHostname},
	{urlFormats, "https://" + exampleHost + "/", isAbsoluteURL},
	{"uri-reference iri-reference uri-template", "https://" + exampleHost + "/", nil},
	{"json-pointer", "/name", nil},
	{"relative-json-pointer", "0/name", nil},
	{"byte base64 base64url binary", sampleBase64, nil},
	{"json", "{}", nil},
	{"int32 int64 uint32 uint64 decimal", "1", nil},
}

func fitsFormat(format, s string) bool {
	if format == "" {
		return true
	}
	for _, f := range formats {
		if f.names.has(format) {
			return f.check == nil || f.check(s)
		}
	}
	return true
}

func parses(layout, s string) bool {
	_, err := time.ParseInLocation(layout, s, time.UTC) // Parse would read the local zone from disk
	return err == nil
}

func isDate(s string) bool    { return parses(time.DateOnly, s) }
func isInstant(s string) bool { return parses(time.RFC3339, s) }
func isTime(s string) bool    { return parses("15:04:05Z07:00", s) }
func isDuration(s string) bool {
	return len(s) > 2 && s[0] == 'P' && strings.Trim(s[1:], "0123456789YMWDTHS") == ""
}

func isEmail(s string) bool {
	user, host, _ := strings.Cut(s, "@")
	return user != "" && !strings.ContainsAny(user, " <>") && isHostname(host)
}

func isUUID(s string) bool {
	return len(s) == len(sampleUUID) && strings.Count(s, "-") == 4 && s[8] == '-' && strings.Trim(s, "0123456789abcdefABCDEF-") == ""
}

func isIPv4(s string) bool {
	addr, err := netip.ParseAddr(s)
	return err == nil && addr.Is4()
}

func isIPv6(s string) bool {
	addr, err := netip.ParseAddr(s)
	return err == nil && addr.Is6()
}

func isHostname(s string) bool {
	for label := range strings.SplitSeq(strings.ToLower(s), ".") {
		if label == "" || len(label) > 63 || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	return len(s) <= 253
}

func isAbsoluteURL(s string) bool {
	u, err := url.Parse(s)
	return err == nil && u.IsAbs() && !strings.Contains(s, " ")
}
