package server

import (
	"context"

	"belljar/internal/api"
	"belljar/internal/fleet"
	"belljar/internal/guest/git"
)

func (s *Server) gitRoutes() {
	const base = " /sandboxes/{id}/git/"
	gitQuery(s, route{ownToken, "GET" + base + "status", "gitStatus", "Describe a repository"}, git.Git.Status)
	gitQuery(s, route{ownToken, "GET" + base + "branches", "gitBranches", "List a repository's branches"}, git.Git.Branches)
	gitChange(s, route{ownToken, "POST" + base + "branches", "gitBranch", "Create, switch to or delete a branch"}, git.Git.Branch)
	gitChange(s, route{ownToken, "POST" + base + "clone", "gitClone", "Clone a repository"}, git.Git.Clone)
	gitChange(s, route{ownToken, "POST" + base + "add", "gitAdd", "Stage changes"}, git.Git.Add)
	gitChange(s, route{ownToken, "POST" + base + "commit", "gitCommit", "Commit what is staged"}, git.Git.Commit)
	gitChange(s, route{ownToken, "POST" + base + "push", "gitPush", "Push a branch"}, git.Git.Push)
	gitChange(s, route{ownToken, "POST" + base + "pull", "gitPull", "Pull into the current branch"}, git.Git.Pull)
}

func gitQuery[Out any](s *Server, r route, ask func(git.Git, context.Context, string) (Out, error)) {
	handle(s, r, func(ctx context.Context, in *struct {
		InSandbox
		Dir string `query:"dir" doc:"The repository, or a folder in it. Default: the working folder"`
	},
	) (Out, error) {
		return awake(ctx, s, in.ID, func(g *fleet.Guest) (Out, error) {
			return ask(git.Git{Client: g.Client, Env: g.Env, Dir: g.Dir}, g.Context, in.Dir)
		})
	})
}

func gitChange[In any](s *Server, r route, change func(git.Git, context.Context, In) (api.GitStatus, error)) {
	handle(s, r, func(ctx context.Context, in *struct {
		InSandbox
		Body In
	},
	) (api.GitStatus, error) {
		return awake(ctx, s, in.ID, func(g *fleet.Guest) (api.GitStatus, error) {
			box, err := s.fleet.Get(caller(ctx), in.ID)
			if err != nil {
				return api.GitStatus{}, err
			}
			tool := git.Git{Client: g.Client, Env: g.Env, Dir: g.Dir}
			for _, credential := range box.Egress.Credentials {
				tool.Credentials = append(tool.Credentials, credential.Name)
			}
			return change(tool, g.Context, in.Body)
		})
	})
}
