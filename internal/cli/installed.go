package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"belljar/internal/clients"
	"belljar/internal/show"
	"belljar/internal/text"
	"belljar/report"
)

func installedCommand() *cobra.Command {
	var o vetOptions
	var vetting bool
	var g guardingOptions
	command := &cobra.Command{
		Use:   "installed",
		Short: "List the servers, skills and plugins that your agents have, and vet or guard them all",
		Long: "Find the MCP servers, skills and plugins of every known client, for you and for the project in\n" +
			"this folder. With --vet, vet each with its own arguments, and canaries in place of its secrets.\n" +
			"With --guard, start each server under `belljar guard`, and rewrite the entries of those that work.\n\n" +
			"Exits with 0; 1 if any is at or past --fail-on; else 2 if a config is broken or a tool was not vetted.\n" +
			"With --guard, 1 means that guard refused a server, and 2 that one could not be started or rewritten.",
		Example: "  belljar installed\n  belljar installed --vet --fail-on review\n  belljar installed --guard\n  belljar installed --undo\n  belljar vet .mcp.json",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usage(command, "installed takes no arguments; for one config, run `belljar vet FILE`")
			}
			if err := o.checkFailOn(command); err != nil {
				return err
			}
			for _, name := range []string{"static-only", "quick", "fresh", "require-run", "fail-on", "accept"} {
				if !vetting && command.Flags().Changed(name) {
					return usage(command, "--%s needs --vet", name)
				}
			}
			if err := g.check(command, vetting); err != nil {
				return err
			}
			if err := o.settle(command); err != nil {
				return err
			}
			machine, err := thisMachine()
			if err != nil {
				return err
			}
			switch g.json = o.json; {
			case g.undo:
				return g.undoAll(machine)
			case g.guard:
				return g.guardAll(machine.Find())
			}
			return o.installed(machine.Find(), vetting)
		},
	}
	addAcceptFlag(command, &o.accept)
	flags := command.Flags()
	flags.BoolVar(&o.json, "json", false, "print JSON, which with --vet holds each signed report")
	flags.BoolVar(&vetting, "vet", false, "vet them all, and list the worst first")
	flags.BoolVar(&g.guard, "guard", false, "put each server that works under guard, in its client's config")
	flags.BoolVar(&g.undo, "undo", false, "put back what --guard changed")
	flags.BoolVarP(&g.yes, "yes", "y", false, "do not ask before changing a config")
	flags.BoolVar(&g.dryRun, "dry-run", false, "show what --guard or --undo would do, and change no config")
	flags.BoolVar(&o.staticOnly, "static-only", false, "only read them; this needs no sandbox")
	flags.BoolVar(&o.quick, "quick", false, "leave out the deeper probes")
	flags.BoolVar(&o.fresh, "fresh", false, "run them again, even if results from the last day are kept")
	flags.BoolVar(&o.requireRun, "require-run", false, "exit with 1 unless each was examined in full")
	flags.StringVar(&o.failOn, "fail-on", "block", "the `verdict` at which to exit with 1: review, block or none")
	return command
}

func thisMachine() (clients.Machine, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return clients.Machine{}, fmt.Errorf("cannot find your home folder (%w); set that variable", err)
	}
	project, err := os.Getwd()
	if err != nil {
		return clients.Machine{}, fmt.Errorf("cannot find the working folder (%w); change to one that exists", err)
	}
	return clients.Machine{OS: runtime.GOOS, Home: home, Project: project, Getenv: os.Getenv, Self: ownPath()}, nil
}

// vetConfig vets every server in one client's config.
func (o *vetOptions) vetConfig(path string, serverArgs []string) error {
	if len(serverArgs) > 0 {
		return errors.New("a config gives each server its own arguments; leave out those after --")
	}
	if o.path != "" || o.format.name != "terminal" && o.format.name != "json" {
		return errors.New("the results for a config are printed as a table, or with --json; for --output or another format, vet one target")
	}
	machine, err := thisMachine()
	if err != nil {
		return err
	}
	found := machine.Read(path)
	switch {
	case len(found.Tools) > 0:
		return o.installed(found, true)
	case len(found.Problems) > 0:
		return found.Problems[0]
	}
	return fmt.Errorf("%s lists no MCP servers; give a client's config, or if this is one file of a package, give its folder", path)
}

// installedTool is a tool and, once it is vetted, its result.
type installedTool struct {
	clients.Tool
	// Verdict leaves accepted findings aside.
	Verdict report.Verdict `json:"verdict,omitempty"`
	Report  *report.Report `json:"report,omitempty"`
	view    *show.View
}

func (t installedTool) row() show.Installed {
	return show.Installed{
		Name: t.Name, Kind: t.Kind, Client: t.Client, Target: t.Target, Disabled: t.Disabled, Guarded: t.Guarded,
		Reason: t.Reason, Caveat: t.Caveat, View: t.view,
	}
}

func (o *vetOptions) installed(found clients.Found, vetting bool) error {
	for _, problem := range found.Problems {
		remark("belljar: %v", problem)
	}
	tools := make([]installedTool, len(found.Tools))
	for i, t := range found.Tools {
		tools[i].Tool = t
	}
	if vetting && len(tools) > 0 {
		if err := o.vetAll(tools); err != nil {
			return err
		}
		slices.SortStableFunc(tools, func(a, b installedTool) int { return show.WorstFirst(a.row(), b.row()) })
	}
	if err := o.printInstalled(tools, found.Problems, vetting); err != nil {
		return fmt.Errorf("cannot print the results: %w", err)
	}
	var failed, partial, missed int
	for _, t := range tools {
		if o.fails(t.Verdict) {
			failed++
		}
		if t.Report == nil {
			missed++
		}
		if t.Report == nil || t.Report.Examined != report.Full || t.Caveat != "" {
			partial++
		}
	}
	switch {
	case failed > 0:
		return exit{code: 1}
	case o.requireRun && partial > 0:
		return exit{1, fmt.Errorf("--require-run wants full examinations, and %s had less", text.Count(partial, "tool"))}
	case len(found.Problems) > 0, vetting && missed > 0:
		return exit{code: couldNot}
	}
	return nil
}

func (o *vetOptions) printInstalled(tools []installedTool, problems []clients.Problem, vetted bool) error {
	if o.format.name == "json" {
		return printTools(tools, problems)
	}
	var rows []show.Installed
	for _, t := range tools {
		rows = append(rows, t.row())
	}
	out := "Found no MCP servers, skills or plugins. For a config in another place, run `belljar vet FILE`.\n"
	if len(rows) > 0 {
		out = show.InstalledTable(rows, vetted, screen(os.Stdout))
	}
	if len(problems) > 0 {
		out += fmt.Sprintf("This leaves out what could not be read: %s, named on standard error.\n", text.Count(len(problems), "problem"))
	}
	_, err := os.Stdout.WriteString(out)
	return err
}

func printTools[T any](tools []T, problems []clients.Problem) error {
	return printJSON(struct {
		Tools    []T               `json:"tools"`
		Problems []clients.Problem `json:"problems"`
	}{tools, problems})
}
