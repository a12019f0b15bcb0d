package observe

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"belljar/internal/guest"
	"belljar/internal/image"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/launch"
	"belljar/report"
)

// furnishContainer runs nothing: every program in the image is the target's own.
func (o *observer) furnishContainer(ctx context.Context) error {
	if err := o.Image.Container.Mount(ctx, o.box.Guest); err != nil {
		return err
	}
	_, err := o.box.Changes(ctx)
	return err
}

// entrypoint runs an image's own command: as an MCP server if it answers as one, and else only watched.
func (o *observer) entrypoint(ctx context.Context) error {
	c := o.Image.Container
	o.run.Plan, o.run.Runtime = report.EntrypointPlan, c.Platform
	if err := o.ready(); err != nil {
		return err
	}
	argv := c.Command(o.Args)
	switch {
	case len(argv) == 0:
		o.run.Reason, o.run.Detail = evidence.NoEntrypoint, "the image names no command; give one after --"
		return nil
	case c.Platform != image.Platform:
		o.run.Reason, o.run.Detail = evidence.MissingBinary, fmt.Sprintf("the image is for %s, and this machine runs %s", c.Platform, image.Platform)
		return nil
	}
	if err := o.unseal(ctx); err != nil {
		return err
	}
	search := launch.Search{Commands: 1, Given: o.Args, Settings: o.Env, Secrets: o.Secrets, Dir: workDir}
	attempt, patience := search.First(), laterPatience
	if o.Package.Server {
		patience = firstPatience
	}
	for {
		command := o.command(argv[:len(argv)-len(o.Args)], o.keepImagePaths(attempt))
		command.Dir = c.WorkDir
		o.Progress("Starting its entrypoint")
		step := o.enter(&evidence.Step{Phase: evidence.Start, What: "the start of " + commandLine(o.run.Command)})
		s, failure, err := o.greet(ctx, command, attempt.Modern, patience)
		if err != nil {
			return err
		}
		if failure == nil {
			o.run.Started = true
			if s.client != nil {
				return o.serveContainer(ctx, s, command, attempt.Modern)
			}
			return o.watch(ctx, s.program)
		}
		failure.Hosts = o.hostsOf(step)
		next, more := search.Next(*failure)
		// Only a server's arguments are worth guessing. Anything may ask for a variable.
		if !more || !o.Package.Server && maps.Equal(next.Env, attempt.Env) && maps.Equal(next.Secrets, attempt.Secrets) {
			o.run.Reason, o.run.Detail = search.Verdict()
			if o.Package.Server {
				o.run.Plan = report.ServerPlan
			}
			return o.linger(ctx, nil)
		}
		attempt, patience = next, laterPatience
	}
}

// keepImagePaths undoes the stand-ins for those of the user's arguments that name a file of the image's.
func (o *observer) keepImagePaths(attempt launch.Attempt) launch.Attempt {
	c := o.Image.Container
	root, err := os.OpenRoot(c.Dir)
	if err != nil || len(attempt.Args) < len(o.Args) {
		return attempt
	}
	defer root.Close()
	attempt.Args = slices.Clone(attempt.Args)
	for i, arg := range o.Args {
		file := arg[strings.IndexByte(arg, '=')+1:]
		if !path.IsAbs(file) {
			file = c.WorkDir + "/" + file
		}
		real, _ := image.Resolve(root, file)
		if info, err := root.Lstat("." + real); err == nil && !info.IsDir() {
			attempt.Args[i] = arg
		}
	}
	return attempt
}

// greet is start for what need not be a server. One that finishes or stays up without answering has
// not failed: it comes back with no client, and whatever it started is left running.
func (o *observer) greet(ctx context.Context, command guest.Command, modern bool, patience time.Duration) (*server, *launch.Failure, error) {
	kills := o.kills()
	s, refused, err := o.spawn(ctx, command)
	if s == nil {
		return nil, refused, err
	}
	if _, err := o.handshake(ctx, s, modern, patience); err == nil {
		return s, nil, nil
	}
	go io.Copy(&s.output, s.stdout) //nolint:errcheck // It ends when the program does.
	_ = s.client.Close()
	s.client = nil
	if err := o.settle(ctx); err != nil || !s.exited() {
		return s, nil, err
	}
	exit, err := s.Wait(ctx)
	if err != nil || exit.Code == 0 {
		return s, nil, err
	}
	return nil, &launch.Failure{Output: s.output.String(), Exited: true, Code: exit.Code, OutOfMemory: o.kills() > kills}, nil
}

// watch sees out an entrypoint that is no MCP server.
func (o *observer) watch(ctx context.Context, p *program) error {
	if o.Package.Server {
		o.gap("Its source looks like an MCP server's, but its entrypoint did not answer as one, so no tool was called.")
	}
	if p.exited() {
		o.run.Detail = "it finished"
	} else {
		o.run.Detail = "it stayed up"
		o.run.Caveats = append(o.run.Caveats, "Its entrypoint was watched for a short time, and given no work.")
	}
	return o.linger(ctx, p)
}

func (o *observer) serveContainer(ctx context.Context, s *server, command guest.Command, modern bool) error {
	o.run.Plan = report.ServerPlan
	failure, err := o.list(ctx, s)
	if err != nil {
		return err
	}
	if failure != nil {
		o.run.Started = false
		o.run.Reason, o.run.Detail = launch.Diagnose(*failure)
		return o.linger(ctx, nil)
	}
	last, err := o.callAll(ctx, s, func() (*server, error) {
		o.enter(&evidence.Step{Phase: evidence.Start, What: "a restart"})
		s, _, err := o.start(ctx, command, modern, firstPatience)
		if s != nil {
			err = o.settle(ctx)
		}
		return s, err
	})
	if err != nil {
		return err
	}
	return o.linger(ctx, last)
}
