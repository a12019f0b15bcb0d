package git

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"belljar/internal/api"
	"belljar/internal/text"
)

// change runs a command, and returns the state that it leaves.
func (g Git) change(ctx context.Context, c *call, args ...string) (api.GitStatus, error) {
	if _, err := c.run(ctx, args...); err != nil {
		return api.GitStatus{}, err
	}
	return g.Status(ctx, c.dir)
}

// when is some arguments, or none.
func when(wanted bool, args ...string) []string {
	if wanted {
		return args
	}
	return nil
}

// Clone copies a repository.
func (g Git) Clone(ctx context.Context, r api.GitClone) (api.GitStatus, error) {
	c, err := g.remote("", r.GitAccess)
	err = cmp.Or(err, checkRemote(r.URL))
	if err == nil && r.Branch != "" {
		err = checkBranch(r.Branch)
	}
	if err == nil && r.Dir == "" {
		r.Dir, err = folderFor(r.URL)
	}
	if err == nil {
		_, err = c.run(ctx, slices.Concat([]string{"clone", "--quiet"}, when(r.Branch != "", "--branch="+r.Branch),
			when(r.Depth > 0, "--depth="+strconv.Itoa(r.Depth)), []string{"--", r.URL, g.in(r.Dir).dir})...)
	}
	if err != nil {
		return api.GitStatus{}, err
	}
	return g.Status(ctx, r.Dir)
}

// Add stages new, changed and deleted files.
func (g Git) Add(ctx context.Context, r api.GitAdd) (api.GitStatus, error) {
	return g.change(ctx, g.in(r.Dir), append([]string{"--literal-pathspecs", "add", "--all", "--"}, r.Paths...)...)
}

// Commit records what is staged.
func (g Git) Commit(ctx context.Context, r api.GitCommit) (api.GitStatus, error) {
	if strings.TrimSpace(r.Message) == "" {
		return api.GitStatus{}, api.Errorf(api.Invalid, "a commit needs a message")
	}
	c := g.in(r.Dir)
	c.identify(ctx, r.Name, r.Email)
	return g.change(ctx, c, slices.Concat([]string{"commit", "--quiet", "--message=" + r.Message}, when(r.All, "--all"), when(r.AllowEmpty, "--allow-empty"))...)
}

// Branch makes, enters or deletes a branch.
func (g Git) Branch(ctx context.Context, r api.GitBranchChange) (api.GitStatus, error) {
	if err := checkBranch(r.Name); err != nil {
		return api.GitStatus{}, err
	}
	if strings.HasPrefix(r.From, "-") {
		return api.GitStatus{}, api.Errorf(api.Invalid, "%q cannot be the name of a commit", text.Cut(r.From, 100))
	}
	var args []string
	switch {
	case r.Action == "create" && r.Switch:
		args = append([]string{"switch", "--no-track", "--create=" + r.Name}, when(r.From != "", r.From)...)
	case r.Action == "create":
		args = append([]string{"branch", "--no-track", "--", r.Name}, when(r.From != "", r.From)...)
	case r.Action == "switch":
		args = []string{"switch", "--", r.Name}
	case r.Action == "delete":
		args = slices.Concat([]string{"branch", "--delete"}, when(r.Force, "--force"), []string{"--", r.Name})
	default:
		return api.GitStatus{}, api.Errorf(api.Invalid, "the action is create, switch or delete")
	}
	return g.change(ctx, g.in(r.Dir), args...)
}

// Push sends a branch to the remote's branch of the same name.
func (g Git) Push(ctx context.Context, r api.GitPush) (api.GitStatus, error) {
	remote, ref := cmp.Or(r.Remote, "origin"), "HEAD"
	c, err := g.remote(r.Dir, r.GitAccess)
	if r.Branch != "" {
		err, ref = cmp.Or(err, checkBranch(r.Branch)), "refs/heads/"+r.Branch
	}
	if err = cmp.Or(err, checkRemote(remote)); err != nil {
		return api.GitStatus{}, err
	}
	return g.change(ctx, c, slices.Concat([]string{"push", "--porcelain", "--set-upstream"}, when(r.Force, "--force-with-lease"), []string{"--", remote, ref})...)
}

// Pull fetches, and then merges or rebases. A conflict is left in the files, to be resolved.
func (g Git) Pull(ctx context.Context, r api.GitPull) (api.GitStatus, error) {
	c, err := g.remote(r.Dir, r.GitAccess)
	if r.Branch != "" {
		err, r.Remote = cmp.Or(err, checkBranch(r.Branch)), cmp.Or(r.Remote, "origin")
	}
	if r.Remote != "" {
		err = cmp.Or(err, checkRemote(r.Remote))
	}
	if err != nil {
		return api.GitStatus{}, err
	}
	c.identify(ctx, "", "")
	status, err := g.change(ctx, c, slices.Concat([]string{"pull", "--quiet", "--no-edit", "--rebase=" + strconv.FormatBool(r.Rebase), "--"},
		when(r.Remote != "", r.Remote), when(r.Branch != "", r.Branch))...)
	if code := api.CodeOf(err); code == api.GitConflict || code == api.GitFailed {
		err = cmp.Or(g.conflicts(ctx, r.Dir), err)
	}
	return status, err
}

// conflicts is an error that names the files in conflict, if there are any.
func (g Git) conflicts(ctx context.Context, dir string) error {
	status, _ := g.Status(ctx, dir) // The caller has an error to give already.
	var paths []string
	for _, file := range status.Files {
		if file.Unstaged == "conflicted" {
			paths = append(paths, text.Line(text.Cut(file.Path, 100)))
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return api.Errorf(api.GitConflict, "both sides changed %s. Resolve the conflict and add the files; then commit, or run `git rebase --continue`", text.List(paths, 5))
}
