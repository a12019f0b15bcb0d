package remote

import "testing"

func TestCredentialsAreHidden(t *testing.T) {
	for _, c := range []struct{ url, header, name, said, shown string }{
		{"https://a.test/v1/weather-server/mcp#x", "X-Tools: repos", "https://a.test/v1/weather-server/mcp", "repos", "repos"},
		{"https://me:hunter@a.test/mcp", "X-Key: abcd", "https://a.test/mcp", "hunter abcd", "<secret> <secret>"},
		{"https://a.test/s/0f8fad5b-d9cb-469f-a165-70867728950e/mcp", "A: b", "https://a.test/s/<secret>/mcp", "0f8fad5b-d9…", "<secret>…"},
		{"https://a.test/?token=a%2Bbc&set=repositories", "A: b", "https://a.test/?token=<token>&set=<set>", "a+bc repositories", "<secret> repositories"},
		{"https://a.test/", "Authorization: Basic bWU6aHVudGVy", "https://a.test/", "hunter bWU6aHVudGVy", "<secret> <secret>"},
	} {
		a, err := Parse(c.url, []string{c.header})
		if err != nil {
			t.Fatal(err)
		}
		if a.Name != c.name || a.Scrub(c.said) != c.shown {
			t.Errorf("%s is named %s, and shows %q", c.url, a.Name, a.Scrub(c.said))
		}
	}
}

func TestBadAddresses(t *testing.T) {
	for _, c := range [][2]string{
		{"https://", "A: b"}, {"http://a.test/", "A: b"}, {"https://a.test/", "A: b\nc"}, {"https://a.test/", "Host: b"}, {"https://a.test/", "Authorization: Bearer "},
	} {
		if _, err := Parse(c[0], c[1:]); err == nil {
			t.Errorf("%q is taken", c)
		}
	}
}
