package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"belljar/internal/clients"
	"belljar/internal/clients/backup"
	"belljar/internal/clients/trial"
	"belljar/internal/text"
)

type guardingOptions struct{ guard, undo, yes, dryRun, json bool }

func (g guardingOptions) check(command *cobra.Command, vetting bool) error {
	switch {
	case vetting && (g.guard || g.undo):
		return usage(command, "--vet goes with neither --guard, which vets what it needs to, nor --undo")
	case !g.guard && !g.undo && (g.yes || g.dryRun):
		return usage(command, "--yes and --dry-run need --guard or --undo")
	}
	return nil
}

// What --guard and --undo make of a tool.
const (
	outcomeReady     = trial.Ready
	outcomeGuarded   = "guarded"
	outcomeRestored  = "restored"
	outcomeLeftAlone = "left alone"
	outcomeRefused   = trial.Refused
	outcomeFailed    = trial.Failed
)

// guardedTool is a tool, and what became of it.
type guardedTool struct {
	clients.Tool
	Outcome string   `json:"outcome"`
	Detail  string   `json:"detail,omitempty"`
	Diff    []string `json:"diff,omitempty"`
	Warning string   `json:"warning,omitempty"`
	Backup  string   `json:"backup,omitempty"`
	plan    clients.Plan
}

func withOutcome(tools []*guardedTool, outcomes ...string) []*guardedTool {
	return slices.DeleteFunc(slices.Clone(tools), func(t *guardedTool) bool { return !slices.Contains(outcomes, t.Outcome) })
}

// backups returns the store, and what a client must give as $BELLJAR_HOME, since it may not have our variables.
func backups() (store backup.Store, passOn string, err error) {
	dir, err := homeDir()
	if home, _ := os.UserHomeDir(); dir != filepath.Join(home, ".local", "share", "belljar") {
		passOn = dir
	}
	return backup.Store(filepath.Join(dir, "backups")), passOn, err
}

func (g guardingOptions) guardAll(found clients.Found) error {
	store, home, err := backups()
	if err != nil {
		return err
	}
	for _, problem := range found.Problems {
		remark("belljar: %v", problem)
	}
	var tools []*guardedTool
	for _, tool := range found.Tools {
		t := &guardedTool{Tool: tool, Outcome: outcomeReady}
		if t.plan, t.Detail = tool.Guard(home, os.Getenv); t.Detail != "" {
			t.Outcome = outcomeLeftAlone
		}
		tools = append(tools, t)
	}
	if err := tryAll(withOutcome(tools, outcomeReady)); err != nil {
		return err
	}
	ready := withOutcome(tools, outcomeReady)
	for _, t := range ready {
		t.Diff, t.Warning = t.plan.Diff, t.plan.Warning
	}

	// A question, and what it is about, must reach the terminal even if the results do not.
	asks := len(ready) > 0 && !g.yes && !g.dryRun && term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
	if !g.json {
		printOutcomes(os.Stdout, tools)
	}
	if asks && (g.json || !term.IsTerminal(int(os.Stdout.Fd()))) {
		printOutcomes(os.Stderr, ready)
	}
	if !g.dryRun && (!asks || agrees(fmt.Sprintf("Put %s under guard?", text.Count(len(ready), "server")))) {
		rewriteAll(store, ready)
	}
	if !g.json {
		printOutcomes(os.Stdout, withOutcome(ready, outcomeFailed))
	}
	closing := "No config was changed."
	if len(withOutcome(tools, outcomeGuarded)) > 0 {
		closing = fmt.Sprintf("Restart the clients. The backups are in %s, and `belljar installed --undo` puts them back.", store)
	}
	return g.conclude(tools, found.Problems, closing)
}

func rewriteAll(store backup.Store, tools []*guardedTool) {
	for len(tools) > 0 {
		var rewrites []clients.Rewrite
		for _, t := range tools {
			if t.Config != tools[0].Config {
				break
			}
			rewrites = append(rewrites, t.plan.Rewrite)
		}
		original, faults := store.Rewrite(tools[0].Config, rewrites)
		for i, err := range faults {
			if t := tools[i]; err != nil {
				t.Outcome, t.Detail, t.Diff, t.Warning = outcomeFailed, "It was not rewritten: "+err.Error()+".", nil, ""
			} else {
				t.Outcome, t.Guarded, t.Backup = outcomeGuarded, true, original
			}
		}
		tools = tools[len(rewrites):]
	}
}

// printOutcomes lists tools under their configs.
func printOutcomes(w io.Writer, tools []*guardedTool) {
	var out strings.Builder
	for i, t := range tools {
		if i == 0 || t.Config != tools[i-1].Config {
			fmt.Fprintln(&out, text.Line(t.Config))
		}
		name := text.Cut(cmp.Or(t.Name, "-"), 80)
		if t.Project != "" && !strings.HasPrefix(t.Config, t.Project) {
			name += " in " + t.Project
		}
		fmt.Fprintf(&out, "  %s: %s\n", text.Line(name), t.Outcome)
		for _, line := range slices.Concat(strings.Split(t.Detail, "\n"), t.Diff, []string{t.Warning}) {
			if line != "" {
				fmt.Fprintln(&out, "   ", text.Line(line))
			}
		}
		if i+1 == len(tools) || t.Config != tools[i+1].Config {
			fmt.Fprintln(&out)
		}
	}
	fmt.Fprint(w, out.String())
}

func (g guardingOptions) conclude(tools []*guardedTool, problems []clients.Problem, closing string) error {
	var counts []string
	for _, outcome := range []string{outcomeGuarded, outcomeRestored, outcomeReady, outcomeRefused, outcomeFailed, outcomeLeftAlone} {
		if n := len(withOutcome(tools, outcome)); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", outcome))
		}
	}
	var err error
	switch {
	case g.json && g.undo:
		var brief []undoneTool
		for _, t := range tools {
			brief = append(brief, undoneTool{t.Name, t.Config, t.Outcome, t.Detail})
		}
		err = printTools(brief, problems)
	case g.json:
		err = printTools(tools, problems)
	case len(tools) > 0:
		_, err = fmt.Printf("%s: %s. %s\n", text.Count(len(tools), "tool"), strings.Join(counts, ", "), text.Line(closing))
	case g.undo:
		_, err = fmt.Println("There is nothing to undo.")
	default:
		_, err = fmt.Println("Found no MCP servers to guard.")
	}
	switch {
	case err != nil:
		return fmt.Errorf("cannot print the results: %w", err)
	case len(withOutcome(tools, outcomeRefused)) > 0:
		return exit{code: 1}
	case len(problems) > 0, len(withOutcome(tools, outcomeFailed)) > 0:
		return exit{code: couldNot}
	}
	return nil
}
