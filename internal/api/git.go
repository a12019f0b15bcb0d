package api

// The kinds of Error that git gives.
const (
	// GitConflict is a change that clashes with another, and GitRejected a push that the remote refused.
	GitConflict        Code = "git_conflict"
	GitRejected        Code = "git_rejected"
	GitNoRepository    Code = "git_no_repository"
	GitNothingToCommit Code = "git_nothing_to_commit"
	// GitDenied is a remote that wants another credential.
	GitDenied      Code = "git_denied"
	GitFailed      Code = "git_failed"
	HostNotAllowed Code = "host_not_allowed"
	// ProgramMissing is an image that lacks git, or a language server.
	ProgramMissing Code = "program_missing"
	TimedOut       Code = "timed_out"
)

// Repository names one in a sandbox.
type Repository struct {
	Dir string `json:"dir,omitempty" doc:"The repository, or a folder in it. Default: the working folder"`
}

// GitAccess is how a remote is reached.
type GitAccess struct {
	Credential string  `json:"credential,omitempty" doc:"The name of one of the sandbox's egress credentials, to send as the password"`
	Username   string  `json:"username,omitempty" doc:"The user that goes with it. Default: x-access-token"`
	Timeout    Seconds `json:"timeout_seconds,omitempty" minimum:"0" doc:"Default 10 minutes"`
}

// GitClone asks for a copy of a repository.
type GitClone struct {
	URL    string `json:"url"`
	Dir    string `json:"dir,omitempty" doc:"Default: the last part of the URL, in the working folder"`
	Branch string `json:"branch,omitempty" doc:"A branch or a tag. Default: the remote's"`
	Depth  int    `json:"depth,omitempty" minimum:"0" doc:"Only this many commits"`
	GitAccess
}

// GitAdd stages changes.
type GitAdd struct {
	Repository
	Paths []string `json:"paths,omitempty" doc:"Files and folders, not patterns. Default: every change"`
}

// GitCommit asks for a commit of what is staged.
type GitCommit struct {
	Repository
	Message    string `json:"message"`
	Name       string `json:"name,omitempty" doc:"The author's. Default: git's configuration, or Belljar"`
	Email      string `json:"email,omitempty"`
	All        bool   `json:"all,omitempty" doc:"Stage the changes to tracked files first"`
	AllowEmpty bool   `json:"allow_empty,omitempty"`
}

// GitBranchChange makes, enters or deletes a branch.
type GitBranchChange struct {
	Repository
	Action string `json:"action" enum:"create,switch,delete"`
	Name   string `json:"name"`
	From   string `json:"from,omitempty" doc:"For create: where it starts. Default: HEAD"`
	Switch bool   `json:"switch,omitempty" doc:"For create: also switch to it"`
	Force  bool   `json:"force,omitempty" doc:"For delete: even if it is not merged"`
}

// GitPush sends a branch, and makes the remote's its upstream.
type GitPush struct {
	Repository
	Remote string `json:"remote,omitempty" doc:"A name or a URL. Default: origin"`
	Branch string `json:"branch,omitempty" doc:"Default: the current one"`
	Force  bool   `json:"force,omitempty" doc:"Replace the remote's commits, unless it has some that were never fetched"`
	GitAccess
}

// GitPull brings a remote's commits into the current branch.
type GitPull struct {
	Repository
	Remote string `json:"remote,omitempty" doc:"A name or a URL. Default: the upstream's, or origin"`
	Branch string `json:"branch,omitempty" doc:"Default: the upstream"`
	Rebase bool   `json:"rebase,omitempty" doc:"Rebase, in place of a merge"`
	GitAccess
}

// GitStatus is the state of a repository. All of its text is the guest's.
type GitStatus struct {
	Dir       string    `json:"dir" doc:"The folder that was asked about"`
	Branch    string    `json:"branch,omitempty" doc:"Left out if HEAD is detached"`
	Commit    string    `json:"commit,omitempty" doc:"Left out before the first commit"`
	Upstream  string    `json:"upstream,omitempty"`
	Ahead     int       `json:"ahead"`
	Behind    int       `json:"behind"`
	Files     []GitFile `json:"files"`
	Truncated bool      `json:"truncated,omitempty" doc:"There are more files than these"`
}

// GitFile is a file that differs from the last commit.
type GitFile struct {
	Path     string `json:"path" doc:"From the top of the repository"`
	From     string `json:"from,omitempty" doc:"A renamed or copied file's old path"`
	Staged   string `json:"staged,omitempty" doc:"added, modified, deleted, renamed, copied or retyped"`
	Unstaged string `json:"unstaged,omitempty" doc:"The same, or untracked, or conflicted"`
}

// GitBranch is a local branch, or a remote's as it was last fetched.
type GitBranch struct {
	Name     string `json:"name"`
	Commit   string `json:"commit"`
	Current  bool   `json:"current,omitempty"`
	Remote   bool   `json:"remote,omitempty"`
	Upstream string `json:"upstream,omitempty"`
}
