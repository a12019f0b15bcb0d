package registry

import "strings"

// netrcLogin returns the login that a netrc file has for exactly this host.
// The default entry is ignored: it was not meant for any one registry.
func netrcLogin(text, host string) (user, password string) {
	var words []string
	inMacro := false
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		switch {
		case len(fields) == 0:
			inMacro = false
		case fields[0] == "macdef":
			inMacro = true
		case !inMacro && !strings.HasPrefix(fields[0], "#"):
			words = append(words, fields...)
		}
	}
	matched := false
	for i := 0; i+1 < len(words); i++ {
		keyword, value := words[i], strings.Trim(words[i+1], `"`)
		if matched && (keyword == "machine" || keyword == "default") {
			break
		}
		switch {
		case keyword == "default":
			continue // the one keyword without a value
		case keyword == "machine":
			matched = strings.EqualFold(value, host)
		case matched && keyword == "login":
			user = value
		case matched && keyword == "password":
			password = value
		}
		i++
	}
	return user, password
}
