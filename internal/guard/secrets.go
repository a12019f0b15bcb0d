package guard

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"belljar/internal/clients"
	"belljar/internal/text"
	"belljar/internal/vet/launch"
)

var (
	// hostOrWord matches the start of a URL, with its user and then its host, or else a ${NAME} or a word.
	hostOrWord = text.Pattern(`\$\{\w+\}|://(?:[^/@\s]*@)?[^/?#\s]*|[\w+.-]+=*`)
	longRun    = text.Pattern(`[A-Za-z0-9]{16,}`)
	digitTurn  = text.Pattern(`[A-Za-z][0-9]|[0-9][A-Za-z]`)
	// publicName is that of a value which looks random and is no secret.
	publicName = text.Pattern(`(?i:(^|[_-])(ids?|uuid|sha\d*|hash|digest|commit|rev|ref|address|account|project|tenant))$|[a-z]Ids?$`)
)

// isSecret says whether a variable is a credential: by the policy's word, by its name, or by what it holds now.
func (s Server) isSecret(name string) bool {
	value, _ := s.Lookup(name)
	return slices.Contains(s.credentials, name) || clients.HoldsSecret(name, value) ||
		replaceRandom(name, value, func(string) string { return "" }) != value
}

// maskArguments puts ${NAME} in place of each secret, and returns the real values by NAME.
func maskArguments(args []string) (masked []string, secrets map[string]string) {
	masked, secrets = clients.MaskArguments(args)
	hide := func(word string) string {
		for n, name := 2, "ACCESS_TOKEN"; ; n++ {
			if secrets[name] == word || !strings.Contains(strings.Join(masked, " "), launch.SecretRef(name)) && secrets[name] == "" {
				secrets[name] = word
				return launch.SecretRef(name)
			}
			name = "ACCESS_TOKEN_" + strconv.Itoa(n)
		}
	}
	for i := range masked {
		flag, start, value := splitArgument(masked, i)
		masked[i] = start + replaceRandom(flag, value, hide)
	}
	return masked, secrets
}

// replaceRandom replaces the words that look drawn at random. A key of no known shape, under an
// innocent name, gives itself away by nothing else.
func replaceRandom(name, value string, replace func(word string) string) string {
	if _, err := os.Stat(value); err == nil || looksLikePath(value) || publicName().MatchString(name) {
		return value
	}
	return hostOrWord().ReplaceAllStringFunc(value, func(word string) string {
		if rest, isURL := strings.CutPrefix(word, "://"); isURL {
			if user, host, ok := strings.Cut(rest, "@"); ok {
				return "://" + replaceRandom("", user, replace) + "@" + host
			}
			return word
		}
		isRandom := func(run string) bool { return len(digitTurn().FindAllString(run, 3)) == 3 }
		if word[0] != '$' && slices.ContainsFunc(longRun().FindAllString(word, -1), isRandom) {
			return replace(word)
		}
		return word
	})
}
