package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"belljar/client"
)

const mostCode = 8 << 20

func codeCommands() []*cobra.Command {
	list := showing(&cobra.Command{Use: "ls ID", Aliases: []string{"list"}, Short: "List a sandbox's interpreters", Args: takes(1, 1)},
		func(ctx context.Context, c *client.Client, args []string) ([]client.InterpreterStatus, error) {
			return c.Sandbox(args[0]).Interpreters(ctx)
		}, underHeading("NAME LANGUAGE STATE FOLDER", func(i client.InterpreterStatus) []string {
			return []string{i.Name, i.Language, cmp.Or(ifSet(i.Running, "running"), "waiting"), i.Dir}
		}))
	return []*cobra.Command{pythonCommand(), group("interpreter", "Manage the interpreters that keep variables between calls", []*cobra.Command{interpreterStart(), list, {
		Use: "restart ID [NAME]", Short: "Start an interpreter again, without its variables", Args: takes(1, 2),
		RunE: served(func(ctx context.Context, c *client.Client, args []string) error {
			_, err := c.Sandbox(args[0]).RestartInterpreter(ctx, cmp.Or(optional(args, 1), "python"))
			return err
		}),
	}, {
		Use: "stop ID [NAME]", Short: "Stop an interpreter and all that it started, and forget it", Args: takes(1, 2),
		RunE: served(func(ctx context.Context, c *client.Client, args []string) error {
			return c.Sandbox(args[0]).StopInterpreter(ctx, cmp.Or(optional(args, 1), "python"))
		}),
	}})}
}

func interpreterStart() *cobra.Command {
	var spec client.Interpreter
	var o guestOptions
	command := showing(&cobra.Command{Use: "start ID [NAME]", Short: "Start an interpreter, and print its name", Args: takes(1, 2)},
		func(ctx context.Context, c *client.Client, args []string) (none client.InterpreterStatus, err error) {
			spec.Name = optional(args, 1)
			if spec.Env, err = o.variables(); err != nil {
				return none, err
			}
			return c.Sandbox(args[0]).StartInterpreter(ctx, spec)
		}, func(i client.InterpreterStatus) [][]string { return [][]string{{i.Name}} })
	flags := command.Flags()
	flags.StringVar(&spec.Language, "language", "", "python, javascript or bash (default: python)")
	flags.StringVarP(&spec.Dir, "workdir", "w", "", "the `folder` that it starts in")
	flags.StringVar(&spec.Program, "program", "", "its `path`, such as a virtual environment's python")
	flags.StringArrayVarP(&o.env, "env", "e", nil, "set a variable, or with no value pass yours in: `NAME[=VALUE]`")
	return command
}

func pythonCommand() *cobra.Command {
	var cell client.Cell
	var o guestOptions
	var show cellPrinter
	command := &cobra.Command{
		Use: "python ID [-c CODE | FILE | -]", Short: "Run Python in an interpreter that keeps its variables", Args: takes(1, 2),
		Long: "Run code in an interpreter that keeps its variables, and print its output and its last value.\n" +
			"FILE is on this machine. Ctrl-C interrupts the code.\n\n" +
			"Exits with 1 after an exception; 124 if it timed out; 125 if belljar could not run it.",
		Annotations: passesCodeOn(),
	}
	flags := command.Flags()
	flags.StringVarP(&cell.Code, "code", "c", "", "the `code` to run")
	flags.StringVar(&cell.Interpreter, "interpreter", "", "the `name` of the interpreter, which starts at its first use (default: python)")
	flags.StringArrayVarP(&o.env, "env", "e", nil, "set a variable for this code, or with no value pass yours in: `NAME[=VALUE]`")
	flags.Var(secondsFlag{to: &cell.Timeout}, "timeout", "interrupt the code after this long, like 30s (default: never)")
	flags.StringVar(&show.folder, "plots", "", "save pictures in this `folder`, as plot-1.png and so on")
	flags.BoolVar(&show.asJSON, "json", false, "print each step as a line of JSON")
	command.RunE = served(func(ctx context.Context, c *client.Client, args []string) (err error) {
		if flags.Changed("code") == (len(args) == 2) {
			return usage(command, "give either code with -c, or a file, or - for standard input")
		}
		if len(args) == 2 {
			if cell.Code, err = readCode(args[1]); err != nil {
				return err
			}
		}
		if !utf8.ValidString(cell.Code) {
			return errors.New("the code must be UTF-8; convert it")
		}
		if cell.Env, err = o.variables(); err != nil {
			return err
		}
		stream, err := c.Sandbox(args[0]).StreamCode(ctx, cell)
		if err != nil {
			return err
		}
		return show.all(stream)
	})
	return command
}

func readCode(name string) (string, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = os.Open(name); err != nil {
			return "", fmt.Errorf("cannot read the code: %w; name a file on this machine, or give code with -c", err)
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, mostCode+1))
	if len(data) > mostCode {
		return "", fmt.Errorf("the code is over %d MiB; copy data in with `belljar sandbox cp`", mostCode>>20)
	}
	return strings.TrimPrefix(string(data), "\ufeff"), err
}
