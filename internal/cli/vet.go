package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"belljar/internal/clients"
	"belljar/internal/sandbox"
	"belljar/internal/vet"
	"belljar/internal/vet/source"
	"belljar/report"
)

type vetOptions struct {
	output
	remote                               remoteOptions
	live                                 liveOptions
	fresh, quick, requireRun, staticOnly bool
	failOn, accept, server               string
}

func vetCommand() *cobra.Command {
	var o vetOptions
	command := &cobra.Command{
		Use:   "vet TARGET [flags] [-- SERVER-ARG...]",
		Short: "Read a tool, run it in a sealed sandbox, and report what it really did",
		Long: "Read a package's code and all that it tells an agent. Then install it in a sealed sandbox, start it,\n" +
			"call every tool, and report what it really did.\n" +
			"TARGET is npm:NAME[@VERSION], pypi:NAME[@VERSION], crates:NAME[@VERSION], hf:OWNER/MODEL,\n" +
			"oci:IMAGE, github:OWNER/REPO[/FOLDER][@REF], a URL, a folder or an archive.\n\n" +
			"Exits with 0; 1 at or past --fail-on, accepted findings aside; 2 if belljar could not do the job.",
		Example: "  belljar vet npm:@modelcontextprotocol/server-filesystem\n  belljar vet pypi:mcp-server-time --json > report.json\n" +
			"  belljar vet . --static-only --output report.html\n  belljar vet . --require-run --fail-on review -- --stdio",
		RunE: func(command *cobra.Command, args []string) error {
			own := len(args)
			if dash := command.ArgsLenAtDash(); dash >= 0 {
				own = dash
			}
			switch {
			case own == 0:
				return usage(command, "name a target, like npm:NAME, pypi:NAME or a folder")
			case own > 1:
				return usage(command, "vet takes one target; put the server's own arguments after --")
			}
			if err := o.checkFailOn(command); err != nil {
				return err
			}
			if err := o.chooseServer(command, args[0]); err != nil {
				return err
			}
			if err := o.remote.check(command, args, o.staticOnly); err != nil {
				return err
			}
			live, err := o.live.prepare(command, args[0], o.staticOnly)
			if err != nil {
				return err
			}
			if err := o.settle(command); err != nil {
				return err
			}
			if clients.IsConfig(args[0]) {
				return o.vetConfig(args[0], args[1:])
			}
			return o.vet(args[0], args[1:], live)
		},
	}
	o.addFlags(command)
	o.remote.addFlags(command)
	o.live.addFlags(command)
	addAcceptFlag(command, &o.accept)
	flags := command.Flags()
	flags.StringVar(&o.server, "server", "", "have the vetting service at this `URL` do it, with $BELLJAR_TOKEN (default: $BELLJAR_SERVER)")
	flags.BoolVar(&o.staticOnly, "static-only", false, "only read it; this needs no sandbox")
	flags.BoolVar(&o.quick, "quick", false, "leave out the deeper probes")
	flags.BoolVar(&o.fresh, "fresh", false, "run it again, even if a result from the last day is kept")
	flags.BoolVar(&o.requireRun, "require-run", false, "exit with 1 unless it was examined in full")
	flags.StringVar(&o.failOn, "fail-on", "block", "the `verdict` at which to exit with 1: review, block or none")
	return command
}

func (o *vetOptions) checkFailOn(command *cobra.Command) error {
	if o.failOn != "review" && o.failOn != "block" && o.failOn != "none" {
		return usage(command, "--fail-on takes review, block or none, not %q", o.failOn)
	}
	return nil
}

// fails says whether a verdict is at or past --fail-on.
func (o *vetOptions) fails(verdict report.Verdict) bool {
	return o.failOn != "none" && (verdict == report.Block || string(verdict) == o.failOn)
}

func (o *vetOptions) vet(arg string, serverArgs []string, live *vet.Live) error {
	target, err := source.ParseTarget(arg)
	if err != nil {
		return err
	}
	accepted, err := loadAccepted(o.accept, target)
	if err != nil {
		return err
	}
	if err := noteVetting(o.staticOnly || o.server != ""); err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	progress := startProgress()
	defer progress.stop()
	request := vet.Request{Target: target, Args: serverArgs, Headers: o.remote.headers, Probe: o.remote.probe, Fresh: o.fresh, Quick: o.quick, Live: live, StaticOnly: o.staticOnly, Progress: progress.set}
	var result vet.Result
	mend := sandbox.Advice
	if o.server == "" {
		result, err = vetHere(ctx, request)
	} else {
		result, err = o.vetOnServer(ctx, arg, request, progress)
		mend = "The server did not run it; try again later, or tell its operator"
	}
	progress.stop()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	if result.Kept {
		fmt.Fprintln(os.Stderr, "This result is from an earlier run; --fresh runs it again.")
	}
	if result.Sandbox.State == report.Unavailable && !o.onScreen() {
		fmt.Fprintln(os.Stderr, "belljar:", describe(fmt.Errorf("%s\n%s", result.Sandbox.Detail, mend)))
	}
	view, err := newView(result.Report, target, accepted, &o.output)
	if err == nil {
		err = o.write(view)
	}
	if err != nil {
		return err
	}
	if result.Sandbox.State == report.Unavailable && o.onScreen() && o.server == "" {
		adviseOnSandboxes()
	}
	switch {
	case o.fails(view.Remaining):
		return exit{code: 1}
	case o.requireRun && result.Examined != report.Full:
		return exit{1, fmt.Errorf("--require-run wants a full examination, and this one was %s", result.Examined)}
	}
	return nil
}
