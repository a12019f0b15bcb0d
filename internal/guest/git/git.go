// Package git runs a guest's own git, and turns what it prints into types.
//
// No shell is involved, and no word of a caller's can be taken for an option.
package git

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"belljar/internal/api"
	"belljar/internal/guest"
)

// Git is the git of one guest.
type Git struct {
	Client *guest.Client
	Env    []string
	// Dir is the working folder, from which other paths start.
	Dir string
	// Credentials are the variables of Env that hold the placeholder of an egress credential.
	Credentials []string
}

const (
	defaultTimeout = 10 * time.Minute
	maxOutput      = 8 << 20
	maxComplaint   = 64 << 10
	maxWord        = 100 << 10
)

// A call is git in one folder, with some settings that are stored nowhere.
type call struct {
	client   *guest.Client
	env      []string
	dir      string
	settings []string
	timeout  time.Duration
}

func (g Git) in(dir string) *call {
	if !path.IsAbs(dir) {
		dir = path.Join(g.Dir, dir)
	}
	return &call{
		client: g.Client, dir: path.Clean(dir), timeout: defaultTimeout,
		env: guest.WithEnv(g.Env, "LC_ALL=C", "LANGUAGE=", "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GIT_EDITOR=:", "GIT_OPTIONAL_LOCKS=0"),
		// A volume's files have another owner, and all in a sandbox is equally trusted.
		settings: []string{"safe.directory=*", "color.ui=false", "core.quotePath=false"},
	}
}

// remote is in, for a call that talks to a remote. Git sends the placeholder, which the gateway swaps.
func (g Git) remote(dir string, access api.GitAccess) (*call, error) {
	c := g.in(dir)
	c.timeout = cmp.Or(access.Timeout.Duration(), c.timeout)
	if access.Credential == "" {
		return c, nil
	}
	at := slices.IndexFunc(g.Env, func(v string) bool { return strings.HasPrefix(v, access.Credential+"=") })
	if at < 0 || !slices.Contains(g.Credentials, access.Credential) {
		return nil, api.Errorf(api.Invalid, "the sandbox has no credential of that name. Add one to its egress, and give the name, not the value")
	}
	if strings.Contains(access.Username, ":") {
		return nil, api.Errorf(api.Invalid, "a user's name cannot hold a colon")
	}
	login := cmp.Or(access.Username, "x-access-token") + ":" + g.Env[at][len(access.Credential)+1:]
	c.settings = append(c.settings, "credential.helper=", "http.extraHeader=Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte(login)))
	return c, nil
}

// run returns what git printed, also if it failed.
func (c *call) run(ctx context.Context, args ...string) (*guest.Capture, error) {
	argv := []string{"git", "--no-pager", "-C", c.dir}
	for _, setting := range c.settings {
		argv = append(argv, "-c", setting)
	}
	argv = append(argv, args...)
	if slices.ContainsFunc(slices.Concat(argv, c.env), func(word string) bool { return len(word) > maxWord || strings.ContainsRune(word, 0) }) {
		return nil, api.Errorf(api.Invalid, "git cannot be given a NUL byte, nor a name or a message of more than %d KiB", maxWord>>10)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, api.Errorf(api.TimedOut, "git did not finish in %v, and was ended. Allow it more time", c.timeout))
	defer cancel()
	stdout, stderr := &guest.Capture{Limit: maxOutput}, &guest.Capture{Limit: maxComplaint, Tail: true}
	p, err := c.client.Start(ctx, guest.Command{Argv: argv, Env: c.env, Dir: "/"}, stdout, stderr)
	if refusal, ok := errors.AsType[*guest.Refusal](err); ok && refusal.Code == 127 {
		return nil, api.Errorf(api.ProgramMissing, "git is not installed in this sandbox. Use an image that has it")
	} else if err != nil {
		return nil, err
	}
	_ = p.Stdin().Close() // If the stream is broken, Wait says so.
	exit, err := p.Wait(ctx)
	if err != nil {
		// Git removes its locks and half a clone, if it is asked to end.
		p.End(ctx)
		return nil, err
	}
	if exit.Code != 0 {
		return stdout, failure(stderr.String(), stdout.String())
	}
	return stdout, nil
}

// identify gives the call an author: the one named, else git's own, else ours.
func (c *call) identify(ctx context.Context, name, email string) {
	for _, part := range [][3]string{{"NAME", name, "Belljar"}, {"EMAIL", email, "sandbox@belljar.invalid"}} {
		key := "user." + strings.ToLower(part[0])
		if part[1] != "" {
			c.env = guest.WithEnv(c.env, "GIT_AUTHOR_"+part[0]+"="+part[1], "GIT_COMMITTER_"+part[0]+"="+part[1])
		} else if _, err := c.run(ctx, "config", "--get", key); err != nil {
			c.settings = append(c.settings, key+"="+part[2])
		}
	}
}
