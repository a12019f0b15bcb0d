package git

import (
	"slices"
	"strings"

	"belljar/internal/api"
	"belljar/internal/text"
)

// failure tells the kind of a failure from git's words, which the C locale keeps steady.
func failure(stderr, stdout string) error {
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(stderr+"\n"+stdout[:min(len(stdout), maxComplaint)], "\r", "\n")) {
		line = strings.Join(strings.Fields(line), " ")
		if line != "" && line != "Done" && !strings.HasPrefix(line, "hint:") {
			lines = append(lines, line)
		}
	}
	all := strings.Join(lines, "; ")
	said := text.Line(text.Cut(all, 600))
	for _, kind := range []struct {
		code   api.Code
		advice string
		signs  []string
	}{
		{api.GitRejected, "The remote refused the push. If it has commits that this branch lacks, pull first", []string{"[rejected]", "[remote rejected]"}},
		{api.GitConflict, "Resolve or commit those changes, and try again", []string{
			"CONFLICT (", "would be overwritten by", "unmerged files", "resolve your current index", "not concluded your merge",
			"cannot pull with rebase", "cannot switch branch while", "is not fully merged", "unrelated histories",
		}},
		{api.HostNotAllowed, "Add the host and its port to the sandbox's egress rules, or check that it is up", []string{
			"Could not resolve host", "Failed to connect to", "Couldn't connect to server", "Connection refused", "unable to look up",
			"Network is unreachable", "alert access denied", "remote: belljar refused", "remote: belljar could not",
		}},
		{api.GitDenied, "Name a credential that is for this host and may do this. It is sent only over HTTPS", []string{
			"Authentication failed", "could not read Username", "could not read Password", "returned error: 401", "returned error: 403", "Permission denied (",
		}},
		{api.GitNoRepository, "Check the folder or the address", []string{
			"not a git repository", "not appear to be a git repository", "cannot change to", "fatal: repository '", "Repository not found",
		}},
		{api.GitNothingToCommit, "Add some changes first", []string{"nothing to commit", "nothing added to commit", "no changes added to commit"}},
		{api.DiskFull, "Remove some files, or use a larger sandbox", []string{"No space left on device"}},
		{api.Conflict, "Choose another name", []string{"already exists"}},
		{api.NotFound, "Check the name", []string{
			"did not match any file", "invalid reference", "' not found", "not found in upstream", "couldn't find remote ref", "does not match any",
			"ot a valid object name", "is not a commit",
		}},
	} {
		if slices.ContainsFunc(kind.signs, func(sign string) bool { return strings.Contains(all, sign) }) {
			return api.Errorf(kind.code, "git: %s. %s", strings.TrimSuffix(said, "."), kind.advice)
		}
	}
	return api.Errorf(api.GitFailed, "git failed: %s", said)
}
