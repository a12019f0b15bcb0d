package synth

import "slices"

// stringsByName holds harmless values for strings that nothing else describes.
// Every entry that applies is a candidate, in this order.
var stringsByName = [...]struct {
	head    vocabulary // the name's head word
	context vocabulary // if set, must be in the name, the description or the tool's name
	value   string
}{
	{"timezone tz", "", "Europe/London"},
	{"zone", "time", "Europe/London"},
	{"email mail cc bcc", "", sampleEmail},
	{"to from recipient sender address", "email mail", sampleEmail},
	{"date time start end since until before after from to", "8601 rfc3339 datetime", sampleInstant},
	{"date day birthday since until before after", "", sampleDate},
	{"start end from to", "date", sampleDate},
	{"datetime timestamp at", "", sampleInstant},
	{"time", "", "12:00"},
	{"ts", "", "1736942400.000100"},
	{"duration interval delay wait", "", "1s"},
	{"cron schedule", "", "0 0 1 1 *"},

	{"sql", "", "SELECT 1"},
	{"query statement", "sql sqlite postgres mysql", "SELECT 1"},
	{"query", "graphql", "{ __typename }"},
	{"query", "cypher", "RETURN 1"},
	{"code script source", "python", "print(1)"},
	{"code script", "shell bash", "echo sample"},
	{"code", "country", "GB"},
	{"code", "currency", "USD"},
	{"code", "language", "en"},
	{"function fn", "javascript js page", "() => 1"},
	{"code script snippet expression formula", "", "1 + 1"},
	{"command cmd", "", "echo sample"},
	{"pattern glob", "glob file", "*.txt"},
	{"glob", "", "*.txt"},
	{"selector", "", "body"},
	{"xpath", "", "//body"},
	{"jsonpath path", "json jsonpath", "$.name"},
	{"json", "", "{}"},
	{"html", "", "<p>sample</p>"},
	{"data content file image", "base64", sampleBase64},

	{"owner org organization", "", "example"},
	{"repo repository", "owner", "example/sample"},
	{"branch base head", "", "main"},
	{"ref revision rev commit target", "git", "HEAD"},
	{"sha commit", "", "0123456789abcdef0123456789abcdef01234567"},
	{"version", "", "1.0.0"},

	{"language lang", "programming code", "python"},
	{"language lang", "", "en"},
	{"locale", "", "en-US"},
	{"country", "", "GB"},
	{"currency", "", "USD"},
	{"city location place", "", "London"},
	{"phone", "", "+12025550100"},
	{"color colour", "", "#336699"},
	{"encoding charset", "", "utf-8"},
	{"method", "http request", "GET"},
	{"ip", "", sampleIPv4},
	{"address", "ip", sampleIPv4},
	{"port", "", "443"},

	{"uuid guid", "", sampleUUID},
	{"id", "uuid guid", sampleUUID},
	{"id number count limit page amount", "", "1"},
	{"id", "", sampleUUID},
}

// usualStrings returns values that suit a format and a name. There is always one.
func (g *generator) usualStrings(format string, at slot) []string {
	var values []string
	for _, f := range formats {
		if format != "" && f.names.has(format) {
			values = append(values, f.sample)
		}
	}
	head := at.name.head()
	clues := slices.Concat(at.name, at.about, g.tool.name)
	if vocabulary("query statement code script").has(head) {
		clues = append(clues, g.tool.summary...) // which language is often said only there
	}
	for _, entry := range stringsByName {
		if entry.head.has(head) && (entry.context == "" || clues.any(entry.context)) {
			values = append(values, entry.value)
		}
	}
	return append(values, "sample")
}
