package git

import (
	"net/url"
	"strings"
	"unicode"

	"belljar/internal/api"
	"belljar/internal/text"
)

// checkBranch refuses what git could read as an option, a refspec or a revision. Git checks the rest.
func checkBranch(name string) error {
	if name == "" || name == "@" || name[0] == '-' || name[0] == '+' || strings.ContainsAny(name, ` :~^?*[\`) ||
		strings.Contains(name, "@{") || strings.Contains(name, "..") || strings.ContainsFunc(name, unicode.IsControl) {
		return api.Errorf(api.Invalid, "%q cannot be the name of a branch", text.Cut(name, 100))
	}
	return nil
}

// checkRemote takes a remote's name or address. It never repeats one, which may hold a secret.
func checkRemote(remote string) error {
	if remote == "" || remote[0] == '-' || strings.ContainsFunc(remote, unicode.IsControl) {
		return api.Errorf(api.Invalid, "a remote is a name, a URL or a path, and does not start with a dash")
	}
	if !strings.Contains(remote, "://") {
		return nil
	}
	address, err := url.Parse(remote)
	if err != nil {
		return api.Errorf(api.Invalid, "the remote's URL is malformed")
	}
	if _, has := address.User.Password(); has {
		return api.Errorf(api.Invalid, "the URL holds a password, which git would store in the sandbox. Make it an egress credential, and name that")
	}
	return nil
}

// folderFor is the folder that git would clone an address into.
func folderFor(address string) (string, error) {
	name := strings.TrimSuffix(strings.TrimRight(address, "/"), "/.git")
	name = strings.TrimSuffix(name[strings.LastIndexAny(name, "/:")+1:], ".git")
	if strings.Trim(name, ".") == "" {
		return "", api.Errorf(api.Invalid, "the URL suggests no name for the folder. Give one")
	}
	return name, nil
}
