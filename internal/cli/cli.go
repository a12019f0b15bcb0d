// Package cli holds belljar's commands, and wires its parts together.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"belljar/internal/sandbox"
	"belljar/internal/sandbox/gvisor"
	"belljar/internal/server/private"
	"belljar/internal/text"
	"belljar/internal/vet/worker"
)

// Role returns the helper that this process was started to be, or nil if a person started it.
//
// For a part of a sandbox, only that part's packages have been initialised, so choosing uses no globals.
func Role() func() error {
	if role := worker.Role(); role != nil {
		return role
	}
	if role := private.SweeperRole(); role != nil {
		return role
	}
	return gvisor.Role()
}

// exit ends a command with a code, and with a message unless err is nil.
type exit struct {
	code int
	err  error
}

func (e exit) Error() string { return fmt.Sprint(e.err) }
func (e exit) Unwrap() error { return e.err }

// couldNot is the exit code of a job that could not be done.
const couldNot = 2

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "belljar",
		Short: "Vet the tools that AI agents are given, and run code in sandboxes",
		Example: "  belljar vet npm:@modelcontextprotocol/server-filesystem\n  belljar installed --vet\n" +
			"  belljar run -- python3 -V\n  belljar doctor",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		vetCommand(), guardCommand(), policyCommand(), installedCommand(), showCommand(), diffCommand(), explainCommand(), verifyCommand(), keyCommand(),
		runCommand(), serveCommand(), mcpCommand(), sandboxCommand(), clusterCommand(),
		doctorCommand(), microvmCommand(), selfcheckCommand(), pruneCommand(),
		actionCommand(), sessionStartCommand(), vetWantedCommand(),
	)
	tendCaches(root)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	return giveExamples(root, map[string][]string{
		"help":                  {"belljar help sandbox exec"},
		"completion":            {"source <(belljar completion bash)"},
		"completion bash":       {"belljar completion bash > ~/.local/share/bash-completion/completions/belljar"},
		"completion zsh":        {"belljar completion zsh > ~/.zfunc/_belljar"},
		"completion fish":       {"belljar completion fish > ~/.config/fish/completions/belljar.fish"},
		"completion powershell": {"belljar completion powershell | Out-String | Invoke-Expression"},
	})
}

// Main runs the command line, and returns the exit code.
func Main() int {
	command, err := rootCommand().ExecuteC()
	if err == nil {
		return 0
	}
	e := exit{couldNot, err}
	if !errors.As(err, &e) && (command.Name() == "run" || command.Annotations[guestsCode] != "") {
		e.code = runFailed
	}
	if e.err != nil {
		fmt.Fprintln(os.Stderr, "belljar:", describe(e.err))
	}
	return e.code
}

// describe words an error for a terminal. Any part of it may be a target's text.
func describe(err error) string {
	lines := strings.Split(strings.TrimSpace(text.Cut(err.Error(), 4000)), "\n")
	for i, line := range lines {
		lines[i] = text.Line(strings.TrimSpace(line))
	}
	if errors.Is(err, sandbox.ErrUnavailable) {
		lines = append(lines, strings.Split(sandbox.Advice, "\n")...)
	}
	return strings.Join(lines, "\n  ")
}

// interruptible returns a context that ends at the first signal to stop. A second one kills us,
// and then the helpers clean up.
func interruptible() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		defer signal.Stop(signals)
		select {
		case s := <-signals:
			cancel(exit{128 + int(s.(syscall.Signal)), errors.New("interrupted")})
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// usage turns a complaint about the command line into an error that says where to read on.
func usage(command *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s; see `%s --help`", fmt.Sprintf(format, args...), command.CommandPath())
}

// group makes a command that only holds others.
func group(use, short string, lists ...[]*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, SuggestionsMinimumDistance: 2, RunE: func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return command.Help()
		}
		if near := command.SuggestionsFor(args[0]); len(near) > 0 {
			return usage(command, "there is no command %.80q; the nearest is `%s`", args[0], near[0])
		}
		return usage(command, "there is no command %.80q", args[0])
	}}
	for _, list := range lists {
		command.AddCommand(list...)
	}
	return command
}

// takes checks that there are from least to most arguments. A most of -1 is no limit.
func takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return usage(command, "write it as `%s %s`", command.Parent().CommandPath(), command.Use)
		}
		return nil
	}
}
