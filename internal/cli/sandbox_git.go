package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"belljar/client"
	"belljar/internal/api"
)

// gitFlags holds the flags of all git commands, of which one runs.
type gitFlags struct {
	api.Repository
	access api.GitAccess
}

// command makes one that prints the state in which it leaves the repository.
func (f *gitFlags) command(use, short string, least, most int, run func(ctx context.Context, c *client.Client, id string, args []string) (api.GitStatus, error)) *cobra.Command {
	return showing(&cobra.Command{Use: use, Short: short, Args: takes(least, most)},
		func(ctx context.Context, c *client.Client, args []string) (api.GitStatus, error) {
			return run(ctx, c, args[0], args[1:])
		}, gitStatusRows)
}

func gitCommands() []*cobra.Command {
	f := new(gitFlags)
	status := f.command("status ID", "Show the branch and the changed files", 1, 1,
		func(ctx context.Context, c *client.Client, id string, _ []string) (api.GitStatus, error) {
			return c.Sandbox(id).GitStatus(ctx, f.Dir)
		})
	add := f.command("add ID [PATH...]", "Stage some changes, or all", 1, -1,
		func(ctx context.Context, c *client.Client, id string, args []string) (api.GitStatus, error) {
			return c.Sandbox(id).GitAdd(ctx, api.GitAdd{Repository: f.Repository, Paths: args})
		})
	var request api.GitCommit
	commit := f.command("commit ID -m MESSAGE", "Commit what is staged", 1, 1,
		func(ctx context.Context, c *client.Client, id string, _ []string) (api.GitStatus, error) {
			request.Repository = f.Repository
			return c.Sandbox(id).GitCommit(ctx, request)
		})
	commit.Flags().StringVarP(&request.Message, "message", "m", "", "the commit's message")
	commit.Flags().StringVar(&request.Name, "name", "", "the author's name")
	commit.Flags().StringVar(&request.Email, "email", "", "the author's address")
	commit.Flags().BoolVarP(&request.All, "all", "a", false, "stage the changes to tracked files first")
	commit.Flags().BoolVar(&request.AllowEmpty, "allow-empty", false, "commit even if nothing has changed")

	command := group("git", "Use git in a sandbox, with typed results", []*cobra.Command{status, add, commit}, f.branchCommands(), f.remoteCommands())
	command.PersistentFlags().StringVarP(&f.Dir, "dir", "C", "", "the repository in the sandbox (default: the working folder)")
	return []*cobra.Command{command}
}

func (f *gitFlags) branchCommands() []*cobra.Command {
	var create, remove, force bool
	change := func(ctx context.Context, c *client.Client, id string, change api.GitBranchChange, args []string) (api.GitStatus, error) {
		change.Repository, change.Name, change.From = f.Repository, args[0], optional(args, 1)
		if change.From != "" && change.Action != "create" {
			return api.GitStatus{}, errors.New("only a new branch has a START")
		}
		return c.Sandbox(id).GitBranch(ctx, change)
	}
	enter := f.command("switch ID BRANCH [START]", "Switch to a branch", 2, 3,
		func(ctx context.Context, c *client.Client, id string, args []string) (api.GitStatus, error) {
			if create {
				return change(ctx, c, id, api.GitBranchChange{Action: "create", Switch: true}, args)
			}
			return change(ctx, c, id, api.GitBranchChange{Action: "switch"}, args)
		})
	enter.Flags().BoolVarP(&create, "create", "c", false, "create it first")

	branch := &cobra.Command{Use: "branch ID [NAME [START]]", Short: "List the branches, or create or delete one", Args: takes(1, 3)}
	showing(branch, func(ctx context.Context, c *client.Client, args []string) (_ []api.GitBranch, err error) {
		switch {
		case remove && len(args) == 1:
			return nil, usage(branch, "name the branch to delete")
		case remove:
			_, err = change(ctx, c, args[0], api.GitBranchChange{Action: "delete", Force: force}, args[1:])
		case len(args) > 1:
			_, err = change(ctx, c, args[0], api.GitBranchChange{Action: "create"}, args[1:])
		}
		if err != nil {
			return nil, err
		}
		return c.Sandbox(args[0]).GitBranches(ctx, f.Dir)
	}, underHeading("BRANCH COMMIT UPSTREAM", func(b api.GitBranch) []string {
		return []string{ifSet(b.Current, "* ") + b.Name, fmt.Sprintf("%.12s", b.Commit), b.Upstream}
	}))
	branch.Flags().BoolVarP(&remove, "delete", "d", false, "delete it")
	branch.Flags().BoolVarP(&force, "force", "f", false, "delete it even if it is not merged")
	return []*cobra.Command{branch, enter}
}

func (f *gitFlags) remoteCommands() []*cobra.Command {
	var request api.GitClone
	var force, rebase bool
	clone := f.command("clone ID URL [DIR]", "Clone a repository", 2, 3,
		func(ctx context.Context, c *client.Client, id string, args []string) (api.GitStatus, error) {
			request.URL, request.Dir, request.GitAccess = args[0], cmp.Or(optional(args, 1), f.Dir), f.access
			return c.Sandbox(id).GitClone(ctx, request)
		})
	clone.Flags().StringVarP(&request.Branch, "branch", "b", "", "the branch or tag to check out")
	clone.Flags().IntVar(&request.Depth, "depth", 0, "fetch only this many commits")
	push := f.command("push ID [REMOTE [BRANCH]]", "Push a branch", 1, 3,
		func(ctx context.Context, c *client.Client, id string, args []string) (api.GitStatus, error) {
			return c.Sandbox(id).GitPush(ctx, api.GitPush{Repository: f.Repository, Remote: optional(args, 0), Branch: optional(args, 1), Force: force, GitAccess: f.access})
		})
	push.Flags().BoolVarP(&force, "force", "f", false, "replace the remote's commits, unless it has some that were never fetched")
	pull := f.command("pull ID [REMOTE [BRANCH]]", "Pull into the current branch", 1, 3,
		func(ctx context.Context, c *client.Client, id string, args []string) (api.GitStatus, error) {
			return c.Sandbox(id).GitPull(ctx, api.GitPull{Repository: f.Repository, Remote: optional(args, 0), Branch: optional(args, 1), Rebase: rebase, GitAccess: f.access})
		})
	pull.Flags().BoolVar(&rebase, "rebase", false, "rebase, in place of a merge")
	commands := []*cobra.Command{clone, push, pull}
	for _, command := range commands {
		command.Flags().StringVar(&f.access.Credential, "credential", "", "the `NAME` of the sandbox's egress credential to log in with")
		command.Flags().StringVar(&f.access.Username, "username", "", "the user that goes with it (default x-access-token)")
		command.Flags().Var(secondsFlag{to: &f.access.Timeout}, "timeout", "give up after this long (default 10m)")
	}
	return commands
}

func gitStatusRows(status api.GitStatus) [][]string {
	head := fmt.Sprintf("%s: %s at %.12s", status.Dir, cmp.Or(status.Branch, "no branch"), cmp.Or(status.Commit, "no commit"))
	if status.Upstream != "" {
		head += fmt.Sprintf(", %d ahead of %s and %d behind", status.Ahead, status.Upstream, status.Behind)
	}
	rows := [][]string{{head}}
	for _, file := range status.Files {
		if file.From != "" {
			file.Path = file.From + " -> " + file.Path
		}
		if file.Staged != "" {
			rows = append(rows, []string{"staged, " + file.Staged, file.Path})
		}
		if file.Unstaged != "" {
			rows = append(rows, []string{file.Unstaged, file.Path})
		}
	}
	if status.Truncated {
		rows = append(rows, []string{"and more"})
	}
	return rows
}
