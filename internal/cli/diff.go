package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"belljar/internal/diff"
	"belljar/internal/image"
	"belljar/internal/show"
	"belljar/internal/vet"
	"belljar/internal/vet/source"
	"belljar/report"
)

type diffOptions struct {
	json, staticOnly, quick, fresh bool
	jwks                           string
}

func diffCommand() *cobra.Command {
	var o diffOptions
	command := &cobra.Command{
		Use:   "diff A B",
		Short: "Show what changed between two targets or reports",
		Long: "Show what changed from A to B: verdict, findings, tools, prompts, resources, hosts, processes, writes,\n" +
			"credentials and dependencies. Each is a target, as for `belljar vet`, or a report that\n" +
			"`belljar vet --json` printed (- for standard input).\n\n" +
			"Exits with 0 if they are the same; 1 if they differ; 2 if belljar could not do the job.",
		Example: "  belljar diff npm:some-mcp@1.2.0 npm:some-mcp@1.3.0\n  belljar diff approved.json ./server --quick",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usage(command, "name two targets or reports, the older first")
			} else if args[0] == "-" && args[1] == "-" {
				return usage(command, "only one report can come from standard input")
			}
			return o.diff([2]string(args))
		},
	}
	flags := command.Flags()
	flags.BoolVar(&o.json, "json", false, "print the changes as JSON")
	flags.BoolVar(&o.staticOnly, "static-only", false, "only read the targets; this needs no sandbox")
	flags.BoolVar(&o.quick, "quick", false, "leave out the deeper probes")
	flags.BoolVar(&o.fresh, "fresh", false, "run the targets again, even if results from the last day are kept")
	flags.StringVar(&o.jwks, "jwks", "", "trust the keys in this `file or URL`, in place of your own")
	return command
}

// diffSide is a target until it has a report.
type diffSide struct {
	label      string
	target     source.Target
	report     *report.Report
	unverified bool
}

func (o *diffOptions) diff(args [2]string) (err error) {
	ctx, stop := interruptible()
	defer stop()
	// Both are read before either is run, so that a slip in B costs no time.
	sides := [2]*diffSide{{label: "A"}, {label: "B"}}
	for i, side := range sides {
		if isReportFile(args[i]) {
			var r storedReport
			r, err = loadReport(ctx, args[i], o.jwks)
			side.report, side.unverified = r.Report, r.unverified
		} else {
			side.target, err = source.ParseTarget(args[i])
		}
		if err != nil {
			return fmt.Errorf("%s: %w", side.label, err)
		}
	}
	if err := noteVetting(o.staticOnly || sides[0].report != nil && sides[1].report != nil); err != nil {
		return err
	}
	for _, side := range sides {
		if side.report != nil {
			continue
		}
		if err := o.vet(ctx, side); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return fmt.Errorf("%s: %w", side.label, err)
		}
	}
	d := diff.Compare(sides[0].report, sides[1].report)
	d.A.Unverified, d.B.Unverified = sides[0].unverified, sides[1].unverified
	var out []byte
	if !o.json {
		out = []byte(show.Diff(d, screen(os.Stdout)))
	} else if out, err = show.JSON(d); err != nil {
		return err
	}
	if _, err := os.Stdout.Write(out); err != nil {
		return fmt.Errorf("cannot print the changes: %w", err)
	}
	if !d.Same {
		return exit{code: 1}
	}
	return nil
}

func (o *diffOptions) vet(ctx context.Context, side *diffSide) error {
	progress := startProgress()
	defer progress.stop()
	vetter, err := newSigningVetter(image.Host(ctx, cacheDir()))
	if err != nil {
		return err
	}
	defer vetter.Registry.Close()
	result, err := vetter.Vet(ctx, vet.Request{
		Target: side.target, Fresh: o.fresh, Quick: o.quick, StaticOnly: o.staticOnly,
		Progress: func(words string) { progress.set(side.label + ": " + words) },
	})
	progress.stop()
	if err != nil {
		return err
	}
	if side.report = result.Report; result.Kept {
		remark("The result for %s is from an earlier run; --fresh runs it again.", side.label)
	} else if result.Sandbox.State == report.Unavailable {
		remark("belljar: %s was not run: %s.", side.label, result.Sandbox.Detail)
		adviseOnSandboxes()
	}
	return nil
}
