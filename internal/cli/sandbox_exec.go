package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"belljar/client"
	"belljar/internal/api"
	"belljar/internal/text"
)

// guestsCode annotates a command that exits with a guest's code, and so with 125 for our own failures.
const guestsCode = "guest's code"

func passesCodeOn() map[string]string { return map[string]string{guestsCode: "yes"} }

const exitCodes = "Exits with the command's code; 124 if it timed out; 125 if belljar could not run it;\n" +
	"126 if it would not start; 127 if it was not found."

// commandOptions are the flags that say how to run a command.
type commandOptions struct {
	api.Command
	terminal bool
	env      []string
	timeout  time.Duration
}

// declare also takes over the arguments: run gets the sandbox, and the words after it and its flags.
func (o *commandOptions) declare(command *cobra.Command, run func(id string, words []string) error) *cobra.Command {
	flags := command.Flags()
	// Flags stand before or after the sandbox, and end with the first word of the command.
	flags.SetInterspersed(false)
	flags.BoolVarP(&o.OpenStdin, "interactive", "i", false, "pass standard input in")
	flags.StringArrayVarP(&o.env, "env", "e", nil, "set a variable, or with no value pass yours in: `NAME[=VALUE]`")
	flags.StringVarP(&o.Dir, "workdir", "w", "", "the `folder` that the command starts in")
	flags.StringVarP(&o.User, "user", "u", "", "run as a `user` of the sandbox's /etc/passwd, or as a number")
	flags.DurationVar(&o.timeout, "timeout", 0, "end the command and all that it started after this long, like 30s (default: never)")
	command.Args = takes(1, -1)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := flags.Parse(args[1:]); err != nil {
			return usage(command, "%v", err)
		}
		if help, _ := flags.GetBool("help"); help {
			return command.Help()
		}
		env, err := variables(o.env, o.terminal)
		if err != nil {
			return err
		}
		if o.timeout < 0 {
			return usage(command, "--timeout %s is negative", o.timeout)
		}
		if !utf8.ValidString(strings.Join(slices.Concat(flags.Args(), env, []string{o.Line, o.Dir}), " ")) {
			return usage(command, "a command and its variables must be UTF-8; pass other bytes as its input, with -i")
		}
		o.Timeout, o.Env = api.Seconds(o.timeout.Seconds()), byName(env)
		return run(args[0], flags.Args())
	}
	return command
}

// declareProgram is declare for a command that names a program, or a line with -c.
func (o *commandOptions) declareProgram(command *cobra.Command, run func(id string) error) *cobra.Command {
	command.Flags().BoolVarP(&o.terminal, "tty", "t", false, "give the command a terminal")
	command.Flags().StringVarP(&o.Line, "line", "c", "", "run a `line` with bash, or with sh where there is none")
	command.Flags().StringVar(&o.Name, "name", "", "the `name` that the process is known by (default: a number)")
	return o.declare(command, func(id string, words []string) error {
		if o.Argv = words; len(words) > 0 == (o.Line != "") {
			return usage(command, "name a command after --, or give a line with -c")
		}
		return run(id)
	})
}

func execCommand() *cobra.Command {
	var o commandOptions
	return o.declareProgram(&cobra.Command{
		Use:   "exec ID [flags] -- COMMAND [ARG...]",
		Short: "Run a command in a sandbox",
		Long: "Run a command in a sandbox. Children that it leaves behind go on running.\n" +
			"With -it, " + detachKeys + " leaves the command running, for `belljar sandbox attach`.\n\n" + exitCodes,
		Annotations: passesCodeOn(),
	}, o.exec)
}

func shellCommand() *cobra.Command {
	var o commandOptions
	command := &cobra.Command{
		Use:   "shell ID [flags] [-- LINE]",
		Short: "Run a line in a shell that keeps its folder, variables and functions",
		Long: "Run a line in a persistent shell, which starts at its first use. --workdir and --env last too.\n" +
			"With no line, open an ordinary shell of its own on this terminal.\n\n" + exitCodes,
		Annotations: passesCodeOn(),
	}
	command.Flags().StringVar(&o.Shell, "name", "", "the shell's `name` (default: shell)")
	return o.declare(command, func(id string, words []string) error {
		switch {
		case len(words) > 0:
			o.Line, o.Shell = cmp.Or(strings.Join(words, " "), " "), cmp.Or(o.Shell, "shell")
		case o.Shell != "":
			return usage(command, "give the line for that shell after --")
		default:
			o.Line, o.OpenStdin, o.terminal = `exec "$0"`, true, term.IsTerminal(int(os.Stdin.Fd()))
		}
		return o.exec(id)
	})
}

func (o *commandOptions) exec(id string) error {
	return joined(id, func(ctx context.Context, j *join) (outputs, error) {
		j.owner, j.timeout = true, o.timeout
		if o.terminal {
			size, err := j.takeTerminal(o.OpenStdin)
			if err != nil {
				return nil, err
			}
			o.Terminal = &size
		}
		if !o.OpenStdin && !o.terminal {
			return j.client.Sandbox(id).Exec(ctx, o.Command)
		}
		session, err := j.client.Sandbox(id).Interact(ctx, o.Command)
		if err == nil {
			go j.feed(session, o.OpenStdin)
		}
		return session, err
	})
}

func spawnCommand() *cobra.Command {
	var o commandOptions
	command := &cobra.Command{
		Use:   "spawn ID [flags] -- COMMAND [ARG...]",
		Short: "Start a command in the background, and print the id of its process",
	}
	o.declareProgram(command, func(id string) error {
		if o.terminal {
			o.Terminal = new(api.Size(terminalSize()))
		}
		return served(func(ctx context.Context, c *client.Client, _ []string) error {
			process, err := c.Sandbox(id).Spawn(ctx, o.Command)
			if err == nil {
				fmt.Println(text.Line(process.ID))
			}
			return err
		})(command, nil)
	})
	command.Flags().Lookup("interactive").Usage = "keep its input open, for attach"
	return command
}
