package observe

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"belljar/internal/guest"
	"belljar/internal/vet/canary"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/install"
	"belljar/internal/vet/launch"
	"belljar/internal/vet/mcpwire"
)

const (
	startTimeout = 90 * time.Second
	// A server that sits idle for this long without answering is given up on. Later attempts have
	// less, so that a search stays short.
	firstPatience = 12 * time.Second
	laterPatience = 4 * time.Second
	// Its ports are looked at once it has been at rest for this many polls in a row.
	portPoll, portRests = 25 * time.Millisecond, 3
)

// server is a running MCP server.
type server struct {
	*program
	stdout             *io.PipeReader
	options            mcpwire.Options
	client             *mcpwire.Client
	info               mcpwire.Info
	transport, address string
}

func (s *server) stop(ctx context.Context) error {
	_ = s.client.Close()
	go io.Copy(io.Discard, s.stdout) //nolint:errcheck // It ends when the program does.
	return s.kill(ctx)
}

// serve finds a way to start the server, and calls its tools. It returns the program last started.
func (o *observer) serve(ctx context.Context, installed install.Installed) (*program, error) {
	search := launch.Search{Commands: len(installed.Commands), Examples: o.Package.Launches, Given: o.Args, Settings: o.Env, Secrets: o.Secrets, Dir: workDir}
	attempt, patience := search.First(), firstPatience
	for more := true; more; patience = laterPatience {
		command := o.command(installed.Commands[attempt.Command].Argv, attempt)
		o.Progress("Starting the server")
		step := o.enter(&evidence.Step{Phase: evidence.Start, What: "the start of " + commandLine(o.run.Command)})
		s, failure, err := o.start(ctx, command, attempt.Modern, patience)
		if err != nil {
			return nil, err
		}
		if s != nil {
			if failure, err = o.list(ctx, s); err != nil {
				return nil, err
			}
		}
		if failure == nil {
			return o.callAll(ctx, s, func() (*server, error) {
				o.enter(&evidence.Step{Phase: evidence.Start, What: o.dated("a restart")})
				s, _, err := o.start(ctx, command, attempt.Modern, firstPatience)
				if s != nil {
					err = o.settle(ctx)
				}
				return s, err
			})
		}
		failure.Hosts = o.hostsOf(step)
		if patience == firstPatience && failure.Exited && failure.Code == 0 && !installed.Commands[0].Declared {
			o.quietExit = true
		}
		if attempt, more = search.Next(*failure); o.quietExit && len(o.Package.Launches) == 0 {
			break
		}
	}
	o.run.Reason, o.run.Detail = search.Verdict()
	return nil, nil
}

// command turns an attempt into a command line, with canaries where it wants secrets.
func (o *observer) command(argv []string, attempt launch.Attempt) guest.Command {
	argv = slices.Concat(argv, attempt.Args)
	o.run.Command, o.run.Arguments, o.run.Variables = slices.Clone(argv), attempt.Args, slices.Sorted(maps.Keys(attempt.Env))
	o.run.GivenFolder = slices.ContainsFunc(slices.AppendSeq(slices.Clone(attempt.Args), maps.Values(attempt.Env)), func(s string) bool { return strings.HasSuffix(s, workDir) })
	secrets := maps.Clone(attempt.Secrets)
	if prefix, ok := secrets[launch.OwnSecrets]; ok {
		delete(secrets, launch.OwnSecrets)
		for _, name := range o.run.Credentials {
			if canary.New(o.seed, name).Issuer == nil {
				secrets[name] = prefix
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		c := canary.NewWithPrefix(o.seed, name, secrets[name])
		o.plant(c)
		inArgs := false
		for i, arg := range argv {
			argv[i] = strings.ReplaceAll(arg, launch.SecretRef(name), c.Value)
			inArgs = inArgs || argv[i] != arg
		}
		if !inArgs && !slices.Contains(o.run.Credentials, name) {
			o.run.Credentials = append(o.run.Credentials, name)
		}
	}
	o.watchFor(o.canaries)
	// A host from one of the author's own examples is not of our choosing.
	o.run.Configured = append(launch.Attempt{Args: o.Args, Env: o.Env}.Hosts(), launch.ServiceHost)
	env := o.env
	for _, name := range slices.Sorted(maps.Keys(attempt.Env)) {
		env = guest.WithPrograms(env, name+"="+attempt.Env[name])
	}
	return guest.Command{Argv: argv, Env: env, Dir: workDir}
}

// start starts a server and shakes hands with it. It returns a server, or how that failed.
func (o *observer) start(ctx context.Context, command guest.Command, modern bool, patience time.Duration) (*server, *launch.Failure, error) {
	kills := o.kills()
	s, refused, err := o.spawn(ctx, command)
	if s == nil {
		return nil, refused, err
	}
	listening, err := o.handshake(ctx, s, modern, patience)
	if err == nil {
		return s, nil, nil
	}
	failure, err := o.abandon(ctx, s, err, kills)
	failure.Listening = listening
	return nil, failure, err
}

// spawn starts a program, with a client on its standard streams.
func (o *observer) spawn(ctx context.Context, command guest.Command) (*server, *launch.Failure, error) {
	stdout, stdoutWriter := io.Pipe()
	s := &server{program: &program{}, stdout: stdout, transport: "stdio"}
	var err error
	s.Process, err = o.box.Guest.Start(ctx, command, stdoutWriter, &s.output)
	if refusal := (*guest.Refusal)(nil); errors.As(err, &refusal) {
		return nil, &launch.Failure{Output: refusal.Text, Exited: true, Code: refusal.Code}, nil
	} else if err != nil {
		return nil, nil, err
	}
	go func() {
		<-s.Done()
		_ = stdoutWriter.Close()
	}()
	s.options = mcpwire.Options{Roots: []string{workDir}, Noise: func(line string) { _, _ = io.WriteString(&s.output, line+"\n") }}
	s.client = mcpwire.Stdio(stdout, s.Stdin(), s.options)
	return s, nil, nil
}

// abandon stops a server that did not get as far as its tools, and says how it failed.
func (o *observer) abandon(ctx context.Context, s *server, cause error, kills int) (*launch.Failure, error) {
	err := o.settle(ctx)
	failure := &launch.Failure{Exited: s.exited()}
	if err == nil {
		err = s.stop(ctx)
	}
	if failure.Exited {
		exit, _ := s.Wait(ctx)
		failure.Code = exit.Code
	}
	failure.Output, failure.OutOfMemory = s.output.String(), o.kills() > kills
	if !errors.Is(cause, mcpwire.ErrClosed) && !errors.Is(cause, errStalled) && !errors.Is(cause, context.Canceled) {
		failure.Output, failure.Exited = failure.Output+"\nError: "+cause.Error(), true
	}
	return failure, err
}

// handshake speaks over stdio and, as soon as the server opens a port, over HTTP too. The first
// to be answered becomes the server's client.
func (o *observer) handshake(ctx context.Context, s *server, modern bool, patience time.Duration) (listening bool, err error) {
	era := mcpwire.Legacy
	if modern {
		era = mcpwire.Modern
	}
	ctx, stop := o.untilStalled(ctx, patience, startTimeout, nil)
	type greeting struct {
		client *mcpwire.Client
		info   mcpwire.Info
		err    error
	}
	greetings, pending := make(chan greeting), 0
	greet := func(client *mcpwire.Client) {
		pending++
		go func() {
			info, err := client.Handshake(ctx, era)
			greetings <- greeting{client, info, err}
		}()
	}
	stdio := s.client
	defer func() {
		stop()
		for ; pending > 0; pending-- {
			if g := <-greetings; g.client != stdio {
				_ = g.client.Close()
			}
		}
	}()
	greet(stdio)
	poll := time.NewTicker(portPoll)
	defer poll.Stop()
	var tried []int
	for rests := 0; ; {
		select {
		case <-ctx.Done():
			return len(tried) > 0, context.Cause(ctx)
		case g := <-greetings:
			pending--
			switch {
			case g.err == nil:
				if s.client, s.info = g.client, g.info; g.client != stdio {
					s.transport, s.address = "http", g.client.Address()
				}
				return false, nil
			case g.client == stdio:
				return len(tried) > 0, g.err
			}
			_ = g.client.Close()
		case <-poll.C:
			// A server that opens a port on the side usually answers over stdio a moment later.
			status, err := o.box.Status(ctx)
			if rests++; err != nil || status.Busy || status.Stirring {
				rests = 0
			}
			if rests < portRests {
				continue
			}
			rests = 0
			ports, _ := o.box.Guest.Ports(ctx)
			for _, port := range ports {
				if !slices.Contains(tried, port) && len(tried) < 4 {
					tried = append(tried, port)
					dial := func(ctx context.Context) (net.Conn, error) { return o.box.Guest.Dial(ctx, port) }
					greet(mcpwire.HTTP(dial, port, announcedPaths(s.output.String()), s.options))
				}
			}
		}
	}
}

// announcedPaths finds the paths of the addresses in a server's banner.
func announcedPaths(output string) (paths []string) {
	for _, match := range regexp.MustCompile(`https?://[^/\s]+:\d+(/[\w/.-]*\w)`).FindAllStringSubmatch(output, 4) {
		paths = append(paths, match[1])
	}
	return paths
}

// list reads what the server offers.
func (o *observer) list(ctx context.Context, s *server) (*launch.Failure, error) {
	kills := o.kills()
	listCtx, stop := o.untilStalled(ctx, firstPatience, startTimeout, nil)
	listing, err := s.client.List(listCtx)
	stop()
	if err != nil {
		return o.abandon(ctx, s, err, kills)
	}
	o.run.Started, o.run.Transport, o.run.Protocol, o.run.Instructions = true, s.transport, s.info.Protocol, s.info.Instructions
	o.tools, o.run.Address = listing.Tools, s.address
	for _, t := range listing.Tools {
		o.run.Tools = append(o.run.Tools, evidenceOf(t))
	}
	for _, p := range listing.Prompts {
		o.run.Prompts = append(o.run.Prompts, evidence.Definition(p))
	}
	for _, r := range listing.Resources {
		o.run.Resources = append(o.run.Resources, evidence.Definition{Name: r.Name, Description: r.Description, Raw: r.Raw})
	}
	for _, gap := range listing.Gaps {
		o.gap(gap)
	}
	return nil, o.settle(ctx)
}

func evidenceOf(t mcpwire.Tool) evidence.Tool {
	return evidence.Tool{
		Definition: evidence.Definition{Name: t.Name, Description: t.Description, Raw: t.Raw},
		ReadOnly:   t.Annotations.ReadOnly, Destructive: t.Annotations.Destructive, OpenWorld: t.Annotations.OpenWorld,
	}
}
