package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"belljar/client"
	"belljar/internal/api"
	"belljar/internal/text"
)

func lspCommands() []*cobra.Command {
	list := showing(&cobra.Command{Use: "ls ID", Aliases: []string{"list"}, Short: "List a sandbox's language servers", Args: takes(1, 1)},
		func(ctx context.Context, c *client.Client, args []string) ([]api.LanguageServerStatus, error) {
			return c.Sandbox(args[0]).LanguageServers(ctx)
		}, underHeading("NAME STATE ROOT", func(server api.LanguageServerStatus) []string {
			return []string{server.Name, cmp.Or(ifSet(server.Running, "running"), "waiting"), server.Root}
		}))
	return []*cobra.Command{group("lsp", "Ask language servers about the code in a sandbox", []*cobra.Command{lspStart(), list, lspRequest(), lspDiagnostics(), {
		Use: "stop ID NAME", Short: "Stop a language server, and forget it", Args: takes(2, 2),
		RunE: served(func(ctx context.Context, c *client.Client, args []string) error {
			return c.Sandbox(args[0]).StopLanguageServer(ctx, args[1])
		}),
	}})}
}

// givenJSON takes an argument that is JSON, or empty.
func givenJSON(what, value string) (json.RawMessage, error) {
	if value != "" && !json.Valid([]byte(value)) {
		return nil, fmt.Errorf("%s must be JSON; check its quotes", what)
	}
	return json.RawMessage(value), nil
}

func lspStart() *cobra.Command {
	var server api.LanguageServer
	var options, settings string
	command := &cobra.Command{Use: "start ID [LANGUAGE] [-- COMMAND...]", Short: "Start a language server, and print its name", Args: takes(2, -1)}
	showing(command, func(ctx context.Context, c *client.Client, args []string) (none api.LanguageServerStatus, _ error) {
		if dash := command.ArgsLenAtDash(); dash >= 0 {
			args, server.Command = args[:dash], args[dash:]
		}
		if len(args) < 1 || len(args) > 2 {
			return none, usage(command, "put the sandbox and the language before --, and a command after it")
		}
		var bad [2]error
		server.Language = optional(args, 1)
		server.Options, bad[0] = givenJSON("--options", options)
		server.Settings, bad[1] = givenJSON("--settings", settings)
		if err := cmp.Or(bad[:]...); err != nil {
			return none, err
		}
		return c.Sandbox(args[0]).StartLanguageServer(ctx, server)
	}, func(status api.LanguageServerStatus) [][]string { return [][]string{{status.Name}} })
	command.Flags().StringVar(&server.Root, "root", "", "the project's folder in the sandbox (default: the working folder)")
	command.Flags().StringVar(&server.Name, "name", "", "what to call it (default: the language, or the command's name)")
	command.Flags().StringVar(&options, "options", "", "its initializationOptions, as `JSON`")
	command.Flags().StringVar(&settings, "settings", "", "its configuration, as `JSON`")
	return command
}

func lspRequest() *cobra.Command {
	var request api.LSPRequest
	var at string
	command := &cobra.Command{
		Use: "request ID NAME METHOD [PARAMS]", Short: "Send a language server a request, and print the result as JSON", Args: takes(3, 4),
		RunE: served(func(ctx context.Context, c *client.Client, args []string) (err error) {
			request.Method = args[2]
			if request.Params, err = givenJSON("PARAMS", optional(args, 3)); err == nil && at != "" {
				request.Params, err = withPosition(request.Params, at)
			}
			if err != nil {
				return err
			}
			reply, err := c.Sandbox(args[0]).AskLanguageServer(ctx, args[1], request)
			if reply.Error != nil {
				return exit{1, fmt.Errorf("the language server refused, with code %d: %s", reply.Error.Code, reply.Error.Message)}
			}
			if err != nil || request.Notify {
				return err
			}
			return printJSON(reply.Result)
		}),
	}
	command.Flags().StringVar(&request.Path, "file", "", "the file that it is about, absolute or from the root")
	command.Flags().StringVar(&at, "at", "", "the position, as `LINE:COLUMN`, counted from 1")
	command.Flags().BoolVar(&request.Notify, "notify", false, "send a notification, which has no answer")
	command.Flags().Var(secondsFlag{to: &request.Timeout}, "timeout", "give up after this long (default 1m)")
	return command
}

// position is the protocol's, which counts from 0.
type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

func withPosition(params json.RawMessage, at string) (json.RawMessage, error) {
	first, second, _ := strings.Cut(at, ":")
	line, _ := strconv.Atoi(first)
	column, _ := strconv.Atoi(second)
	if line < 1 || column < 1 {
		return nil, errors.New("--at is LINE:COLUMN, counted from 1")
	}
	fields := map[string]json.RawMessage{}
	if len(params) > 0 && (json.Unmarshal(params, &fields) != nil || fields == nil) {
		return nil, errors.New("with --at, PARAMS must be an object")
	}
	fields["position"], _ = json.Marshal(position{line - 1, column - 1})
	return json.Marshal(fields)
}

func lspDiagnostics() *cobra.Command {
	var wait api.Seconds
	command := showing(&cobra.Command{
		Use: "diagnostics ID NAME [FILE]", Short: "Show what a language server finds wrong with a file, or has found so far", Args: takes(2, 3),
	}, func(ctx context.Context, c *client.Client, args []string) ([]api.FileDiagnostics, error) {
		return c.Sandbox(args[0]).Diagnostics(ctx, args[1], optional(args, 2), wait)
	}, func(files []api.FileDiagnostics) (rows [][]string) {
		for _, file := range files {
			rows = append(rows, diagnosticRows(file)...)
		}
		return rows
	})
	command.Flags().Var(secondsFlag{to: &wait}, "wait", "how long to wait for those of the file as it is now (default 10s)")
	return command
}

func diagnosticRows(file api.FileDiagnostics) (rows [][]string) {
	if file.Stale {
		fmt.Fprintf(os.Stderr, "belljar: the language server has not yet spoken of %s as it is now; ask again, with a longer --wait\n", text.Line(file.Path))
	}
	for _, raw := range file.Diagnostics {
		var d struct {
			Range    struct{ Start position }
			Severity int
			Message  string
		}
		_ = json.Unmarshal(raw, &d) // Whatever fits is shown.
		severity := cmp.Or(map[int]string{2: "warning", 3: "information", 4: "hint"}[d.Severity], "error")
		rows = append(rows, []string{fmt.Sprintf("%s:%d:%d: %s: %s", file.Path, d.Range.Start.Line+1, d.Range.Start.Character+1, severity, d.Message)})
	}
	return rows
}
