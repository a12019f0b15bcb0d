package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"belljar/client"
	"belljar/internal/api"
	"belljar/internal/localtree"
	"belljar/internal/sandbox"
	"belljar/internal/transfer"
)

func copyCommand() *cobra.Command {
	var user, maxSize string
	command := &cobra.Command{
		Use:   "cp SRC DST",
		Short: "Copy a file or a folder into, out of or between sandboxes",
		Long: `Copy a file or a folder into, out of or between sandboxes. ID:PATH is a sandbox's path; write
./a:b for a local name with a colon. If DST is a folder, SRC goes into it; SRC/. is only its contents.
- is stdin or stdout, and carries a file's bytes, or a tar if the other side is a folder.`,
		Args: takes(2, 2),
	}
	command.Flags().StringVar(&user, "user", "", "the `id` of the user who owns the copy in a sandbox")
	command.Flags().StringVar(&maxSize, "max-size", "16G", "the most `bytes` to take out of a sandbox")
	command.RunE = served(func(ctx context.Context, c *client.Client, args []string) error {
		from, to := transfer.Ends(args[0], args[1])
		if from.ID+to.ID == "" || slices.Contains(args, "") {
			return usage(command, "SRC or DST must be a sandbox's path, written as ID:PATH, and neither may be empty")
		}
		limit, err := sandbox.ParseMemory(maxSize)
		if err != nil {
			return fmt.Errorf("--max-size %w", err)
		}
		copier := transfer.Copier{
			Client: c, User: user, MaxBytes: limit, Print: printCopy, LeftOut: leftOutNotes(),
			Stdin: func() io.Reader { return interruptibly(ctx, os.Stdin) },
		}
		switch err = copier.Copy(ctx, from, to); {
		case ctx.Err() != nil && err != nil:
			return context.Cause(ctx)
		case errors.Is(err, localtree.ErrTooLarge):
			return fmt.Errorf("%s is over %s, so nothing was copied; raise --max-size", args[0], maxSize)
		case api.CodeOf(err) == api.NotFound && from.ID != "" && to.ID != "":
			return fmt.Errorf("%w\nWrite ./ before a local name that has a colon", err)
		}
		return err
	})
	return command
}

func printCopy(content io.Reader, tar bool) error {
	if tar && term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("a folder is written as a tar, which is not for a terminal; redirect it")
	}
	return printContent(content)
}

// leftOutNotes tells of the first things that a copy leaves out.
func leftOutNotes() func(name, why string) {
	const most = 20
	told := 0
	return func(name, why string) {
		if told++; told <= most {
			fmt.Fprintf(os.Stderr, "belljar: left out %s: %s\n", shownPath(name), why)
		} else if told == most+1 {
			fmt.Fprintln(os.Stderr, "belljar: more is left out than is named here")
		}
	}
}

// interruptibly lets Ctrl-C end a read that would wait for ever.
func interruptibly(ctx context.Context, from io.Reader) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { _ = w.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(w, from)
		_ = w.CloseWithError(err)
	}()
	return r
}
