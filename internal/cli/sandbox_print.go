package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"belljar/client"
	"belljar/internal/text"
)

// showing makes a command that gets something from the server, and prints it as JSON or as rows.
func showing[T any](command *cobra.Command, get func(context.Context, *client.Client, []string) (T, error), rows func(T) [][]string) *cobra.Command {
	asJSON := command.Flags().Bool("json", false, "print JSON")
	command.RunE = served(func(ctx context.Context, c *client.Client, args []string) error {
		value, err := get(ctx, c, args)
		if err != nil {
			return err
		}
		if !*asJSON {
			return printRows(rows(value))
		}
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	})
	return command
}

// listing is showing for a list that takes no arguments.
func listing[T any](use, short string, get func(*client.Client, context.Context) ([]T, error), heading string, row func(T) []string) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: takes(0, 0)}
	if use == "ls" {
		command.Aliases = []string{"list"}
	}
	return showing(command, func(ctx context.Context, c *client.Client, _ []string) ([]T, error) { return get(c, ctx) }, underHeading(heading, row))
}

// underHeading prints nothing for an empty list.
func underHeading[T any](heading string, row func(T) []string) func([]T) [][]string {
	return func(list []T) (rows [][]string) {
		if len(list) > 0 {
			rows = append(rows, strings.Fields(heading))
		}
		for _, item := range list {
			rows = append(rows, row(item))
		}
		return rows
	}
}

func printRows(rows [][]string) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(text.Line(cell), "-")
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	return w.Flush()
}

// forEach makes a command that does one thing to each of its arguments, and goes on past a failure.
func forEach(use, short string, do func(c *client.Client, ctx context.Context, name string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: takes(1, -1), RunE: served(func(ctx context.Context, c *client.Client, names []string) error {
		return eachOf(ctx, names, func(name string) error { return do(c, ctx, name) })
	})}
}

func eachOf(ctx context.Context, names []string, do func(string) error) (failures error) {
	for _, name := range names {
		err := do(name)
		if failures = errors.Join(failures, err); ctx.Err() != nil || errors.Is(err, client.ErrUnreachable) {
			break
		}
	}
	return failures
}

func sizeText(bytes int64) string {
	size, unit := float64(bytes), 0
	for ; size >= 1024 && unit < 4; unit++ {
		size /= 1024
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + []string{"", "K", "M", "G", "T"}[unit]
}

func timeText(t time.Time) string { return t.Local().Format(time.DateTime) }

func pairsText(pairs map[string]string) string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		all = append(all, name+"="+pairs[name])
	}
	return strings.Join(all, ",")
}

// ifSet is text, unless value is zero.
func ifSet[T comparable](value T, text string) string {
	if value == *new(T) {
		return ""
	}
	return text
}

func plural(command *cobra.Command) *cobra.Command {
	command.Aliases = []string{command.Use + "s"}
	return command
}

// collection makes a command that lists, with or without ls, and that holds others.
func collection(use, short string, list func(use string) *cobra.Command, others ...*cobra.Command) *cobra.Command {
	command := list(use)
	command.Short, command.Args = short, cobra.NoArgs
	command.AddCommand(append(others, list("ls"))...)
	return command
}
