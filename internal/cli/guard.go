package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"belljar/internal/clients/trial"
	"belljar/internal/guard"
	"belljar/internal/image"
	"belljar/internal/policy"
	"belljar/internal/text"
	"belljar/internal/vet/source"
)

// administeredPolicies is where an administrator's policies override the user's.
const administeredPolicies = "/etc/belljar/policies"

// serverOptions are the flags that say which server is meant.
type serverOptions struct {
	env     []string
	program string
}

func (o *serverOptions) addFlags(command *cobra.Command) {
	command.Flags().StringArrayVarP(&o.env, "env", "e", nil, "give it your variable of this `name` too, and any folder that it names; a secret goes in as a placeholder")
	command.Flags().StringVar(&o.program, "bin", "", "the `program` to start, or a script's path, where the package has several")
}

// server reads a target, and the server's own arguments after it.
func (o *serverOptions) server(command *cobra.Command, args []string) (s guard.Server, err error) {
	if dash := command.ArgsLenAtDash(); len(args) == 0 || dash == 0 {
		return s, usage(command, "name a server, like npm:NAME, pypi:NAME, oci:IMAGE or a folder")
	} else if dash > 1 || dash < 0 && len(args) > 1 {
		return s, usage(command, "%s takes one target; put the server's own arguments after --", command.Name())
	}
	for _, name := range o.env {
		if !policy.IsVariable(name) {
			return s, usage(command, "--env takes a variable's name alone, and finds its value in the environment")
		}
	}
	s = guard.Server{Args: args[1:], Program: o.program, Variables: o.env, Lookup: os.LookupEnv}
	s.Target, err = source.ParseTarget(args[0])
	return s, err
}

func guardCommand() *cobra.Command {
	var o serverOptions
	var policyPath string
	command := &cobra.Command{
		Use:   "guard TARGET [flags] [-- SERVER-ARG...]",
		Short: "Run an MCP server for daily use, held to what vetting saw",
		Long: "Run an MCP server on stdio, in place of npx, uvx or docker in a client's config. It runs in a sandbox,\n" +
			"reaches only the hosts and folders of its policy, and holds placeholders for its secrets.\n" +
			"At first use it is vetted, and gets a policy if it passes.\n\n" +
			"Exits with 0; 1 if the server is refused or fails; 2 if belljar could not do the job.",
		Example: "  belljar guard npm:@modelcontextprotocol/server-filesystem -- ~/notes\n  belljar guard pypi:mcp-server-fetch --policy fetch.yaml",
		RunE: func(command *cobra.Command, args []string) error {
			s, err := o.server(command, args)
			if err != nil {
				return err
			}
			// A client that has left must not end us before the server's files are kept.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			return withGuard(func(ctx context.Context, g *guard.Guard, quiet func()) error {
				found, err := g.Find(ctx, s, policyPath)
				if err != nil {
					return err
				}
				code, err := g.Serve(ctx, s, found, guard.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Starting: quiet})
				if err == nil && code != 0 {
					err = exit{1, fmt.Errorf("%s with code %d", trial.ServerExited, code)}
				}
				return err
			})
		},
	}
	o.addFlags(command)
	command.Flags().StringVar(&policyPath, "policy", "", "the policy `file` to run under (default: your own for this server, made at first use)")
	return command
}

// withGuard wires up a guard, and gives a refusal its exit code. quiet ends the progress line.
func withGuard(do func(ctx context.Context, g *guard.Guard, quiet func()) error) error {
	if err := noteVetting(false); err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	progress := startProgress()
	defer progress.stop()
	g := &guard.Guard{Cache: cacheDir(), Administered: []string{administeredPolicies}, Progress: progress.set}
	g.Warn = func(line string) { progress.say("belljar: " + text.Line(line)) }
	if dir := os.Getenv("BELLJAR_POLICIES"); dir != "" {
		dir, _ = filepath.Abs(dir)
		g.Administered = append(g.Administered, dir)
	}
	var err error
	if g.Home, err = homeDir(); err != nil {
		return err
	}
	if g.Forbidden, err = forbiddenAddresses(); err != nil {
		return err
	}
	if g.Vetter, err = newSigningVetter(image.Host(ctx, g.Cache)); err != nil {
		return err
	}
	defer g.Vetter.Registry.Close()
	err = do(ctx, g, progress.stop)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if _, refused := errors.AsType[*guard.Refusal](err); refused {
		return exit{1, err}
	}
	return err
}
