package git

import (
	"context"
	"fmt"
	"strings"

	"belljar/internal/api"
)

// maxListed bounds the files of a status, and the branches of a list.
const maxListed = 10_000

// Status describes a repository.
func (g Git) Status(ctx context.Context, dir string) (api.GitStatus, error) {
	c := g.in(dir)
	out, err := c.run(ctx, "status", "--porcelain=v2", "-z", "--branch", "--ahead-behind", "--untracked-files=all")
	if err != nil {
		return api.GitStatus{}, err
	}
	status := parseStatus(out.String())
	status.Dir, status.Truncated = c.dir, status.Truncated || out.Cut()
	return status, nil
}

// parseStatus reads porcelain v2. It skips what it does not know, and a record that was cut short.
func parseStatus(out string) api.GitStatus {
	status := api.GitStatus{Files: []api.GitFile{}}
	for {
		record, rest, whole := strings.Cut(out, "\x00")
		if !whole {
			return status
		}
		out = rest
		var file api.GitFile
		switch kind, fields, _ := strings.Cut(record, " "); kind {
		case "#":
			readHeader(&status, fields)
		case "?":
			file = api.GitFile{Path: fields, Unstaged: "untracked"}
		case "1":
			file = changed(fields, 7)
		case "2":
			file = changed(fields, 8)
			if file.From, out, whole = strings.Cut(out, "\x00"); !whole {
				return status
			}
		case "u":
			file = api.GitFile{Path: changed(fields, 9).Path, Unstaged: "conflicted"}
		}
		if file.Path == "" {
			continue
		}
		if status.Truncated = len(status.Files) == maxListed; status.Truncated {
			return status
		}
		status.Files = append(status.Files, file)
	}
}

func readHeader(status *api.GitStatus, header string) {
	switch key, value, _ := strings.Cut(header, " "); {
	case key == "branch.oid" && value != "(initial)":
		status.Commit = value
	case key == "branch.head" && value != "(detached)":
		status.Branch = value
	case key == "branch.upstream":
		status.Upstream = value
	case key == "branch.ab":
		_, _ = fmt.Sscanf(value, "+%d -%d", &status.Ahead, &status.Behind) // Git gives "+? -?" if it did not count.
	}
}

// changed reads a record that has some fields before its path, of which the first is two letters.
func changed(record string, before int) api.GitFile {
	fields := strings.SplitN(record, " ", before+1)
	if len(fields) <= before || len(fields[0]) != 2 {
		return api.GitFile{}
	}
	words := map[byte]string{'A': "added", 'M': "modified", 'D': "deleted", 'R': "renamed", 'C': "copied", 'T': "retyped"}
	return api.GitFile{Path: fields[before], Staged: words[record[0]], Unstaged: words[record[1]]}
}

// Branches lists the local branches, and then the remotes'.
func (g Git) Branches(ctx context.Context, dir string) ([]api.GitBranch, error) {
	out, err := g.in(dir).run(ctx, "for-each-ref", "--format=%(refname)%00%(objectname)%00%(HEAD)%00%(upstream:short)%00%(symref)", "refs/heads", "refs/remotes")
	if err != nil {
		return nil, err
	}
	if out.Cut() || strings.Count(out.String(), "\n") > maxListed {
		return nil, api.Errorf(api.TooLarge, "the repository has more than %d branches. Run git itself to list them", maxListed)
	}
	return parseBranches(out.String()), nil
}

func parseBranches(out string) []api.GitBranch {
	branches := []api.GitBranch{}
	for line := range strings.Lines(out) {
		// A symbolic ref, such as origin/HEAD, is another name for one of the rest.
		if fields := strings.SplitN(line, "\x00", 5); len(fields) == 5 && fields[4] == "\n" {
			name, local := strings.CutPrefix(fields[0], "refs/heads/")
			if !local {
				name = strings.TrimPrefix(name, "refs/remotes/")
			}
			branches = append(branches, api.GitBranch{Name: name, Commit: fields[1], Current: fields[2] == "*", Remote: !local, Upstream: fields[3]})
		}
	}
	return branches
}
