package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"belljar/client"
	"belljar/internal/api"
	"belljar/internal/text"
)

func fileCommands() []*cobra.Command {
	return []*cobra.Command{
		copyCommand(),
		group("files", "Read, write, search and watch a sandbox's files", []*cobra.Command{
			filesList(), filesStat(), filesCat(), filesWrite(), filesMkdir(), filesMove(), filesRemove(), filesFind(), filesReplace(), filesWatch(),
		}),
	}
}

// onFiles is one run of a files command.
type onFiles struct {
	*client.Client
	id string
	// args follow the id. One that is left out is "".
	args   []string
	asJSON bool
}

// filesCommand takes an id, and then from least to most arguments. The first may be joined to it, as in cp.
func filesCommand(use, short string, least, most int, run func(context.Context, onFiles) error) *cobra.Command {
	apart := func(args []string) []string {
		if len(args) == 0 {
			return nil
		}
		return append(strings.SplitN(args[0], ":", 2), args[1:]...)
	}
	command := &cobra.Command{Use: use, Short: short, Args: func(command *cobra.Command, args []string) error {
		if most < 0 {
			return takes(1+least, most)(command, apart(args))
		}
		return takes(1+least, 1+most)(command, apart(args))
	}}
	command.RunE = served(func(ctx context.Context, c *client.Client, args []string) error {
		args = apart(args)
		asJSON, _ := command.Flags().GetBool("json")
		return run(ctx, onFiles{c, args[0], append(args[1:], make([]string, max(1+most-len(args), 0))...), asJSON})
	})
	return command
}

// printingJSON gives a files command the flag that print obeys.
func printingJSON(command *cobra.Command) *cobra.Command {
	command.Flags().Bool("json", false, "print JSON")
	return command
}

func (f onFiles) print(value any, inWords func()) error {
	if !f.asJSON {
		inWords()
		return nil
	}
	return printJSON(value)
}

// shownPath quotes a name that is not UTF-8, so that its bytes can be told.
func shownPath(name string) string {
	if !utf8.ValidString(name) {
		return strconv.Quote(name)
	}
	return text.Line(name)
}

// shownLine is text.Line, but keeps tabs.
func shownLine(line string) string {
	cells := strings.Split(line, "\t")
	for i, cell := range cells {
		cells[i] = text.Line(cell)
	}
	return strings.Join(cells, "\t")
}

// printContent writes exact bytes, but only text to a terminal.
func printContent(content io.Reader) error {
	if !term.IsTerminal(int(os.Stdout.Fd())) {
		_, err := io.Copy(os.Stdout, content)
		return err
	}
	for lines := bufio.NewReaderSize(content, 64<<10); ; {
		line, unfinished, err := lines.ReadLine()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		if fmt.Print(shownLine(string(line))); !unfinished {
			fmt.Println()
		}
	}
}

func printFileInfo(info api.FileInfo) {
	name := shownPath(info.Exact())
	if info.Type == api.TypeLink {
		name += " -> " + shownPath(api.FilePath{Path: info.Target, Bytes: info.TargetBytes}.Exact())
	}
	fmt.Printf("%-6s %s %5d %10d %s %s\n", text.Line(info.Type), text.Line(info.Mode), info.User, info.Size, info.Modified.Local().Format("2006-01-02 15:04"), name)
}

func filesList() *cobra.Command {
	var depth, limit int
	var long bool
	command := filesCommand("ls ID [PATH]", "List a folder", 0, 1, func(ctx context.Context, f onFiles) error {
		all := api.FileList{Entries: []api.FileInfo{}, More: true}
		for after := ""; all.More && len(all.Entries) < max(limit, 1); {
			page, err := f.Sandbox(f.id).ListFiles(ctx, f.args[0], depth, min(limit-len(all.Entries), 10_000), after)
			if err != nil {
				return err
			}
			if all.Entries, all.More = append(all.Entries, page.Entries...), page.More; len(page.Entries) == 0 {
				break
			}
			after = page.Entries[len(page.Entries)-1].Exact()
		}
		return f.print(all, func() { printListing(all, long) })
	})
	command.Flags().IntVar(&depth, "depth", 1, "how many `levels` of folders to list")
	command.Flags().IntVar(&limit, "limit", 100_000, "the most `entries` to list")
	command.Flags().BoolVarP(&long, "long", "l", false, "show each one's type, mode, owner, size and time")
	return printingJSON(command)
}

func printListing(list api.FileList, long bool) {
	for _, info := range list.Entries {
		switch {
		case long:
			printFileInfo(info)
		case info.Type == api.TypeFolder:
			fmt.Println(shownPath(info.Exact() + "/"))
		default:
			fmt.Println(shownPath(info.Exact()))
		}
	}
	if list.More {
		fmt.Fprintln(os.Stderr, "belljar: there are more; raise --limit")
	}
}

func filesStat() *cobra.Command {
	var follow bool
	command := filesCommand("stat ID PATH", "Show a file's type, mode, owner, size and time", 1, 1, func(ctx context.Context, f onFiles) error {
		info, err := f.Sandbox(f.id).StatFile(ctx, f.args[0], follow)
		if err != nil {
			return err
		}
		return f.print(info, func() { printFileInfo(info) })
	})
	command.Flags().BoolVarP(&follow, "follow", "L", false, "describe what a link leads to")
	return printingJSON(command)
}

func filesCat() *cobra.Command {
	var offset, length int64
	command := filesCommand("cat ID PATH", "Print a file", 1, 1, func(ctx context.Context, f onFiles) error {
		content, err := f.Sandbox(f.id).ReadFile(ctx, f.args[0], offset, length)
		if err != nil {
			return err
		}
		defer content.Close()
		return printContent(content)
	})
	command.Flags().Int64Var(&offset, "offset", 0, "the first `byte`; a negative one counts from the end")
	command.Flags().Int64Var(&length, "length", 0, "the most `bytes` to print")
	return command
}

func filesWrite() *cobra.Command {
	var w client.Writing
	command := filesCommand("write ID PATH", "Replace a file with stdin, in one step", 1, 1, func(ctx context.Context, f onFiles) error {
		_, err := f.Sandbox(f.id).WriteFile(ctx, f.args[0], interruptibly(ctx, os.Stdin), w)
		return err
	})
	command.Flags().StringVar(&w.Mode, "mode", "", "its mode, in `octal` (default: the old file's, or 644)")
	command.Flags().StringVar(&w.User, "user", "", "its owner's `id` (default: the old file's, or 0)")
	command.Flags().BoolVar(&w.New, "new", false, "refuse if there is a file already")
	return command
}

func filesMkdir() *cobra.Command {
	var mode, user string
	command := filesCommand("mkdir ID PATH...", "Make folders, with their parents", 1, -1, func(ctx context.Context, f onFiles) error {
		return eachOf(ctx, f.args, func(name string) error {
			_, err := f.Sandbox(f.id).MakeFolder(ctx, name, mode, user)
			return err
		})
	})
	command.Flags().StringVar(&mode, "mode", "", "their mode, in `octal` (default 755)")
	command.Flags().StringVar(&user, "user", "", "their owner's `id` (default 0)")
	return command
}

func filesMove() *cobra.Command {
	var force bool
	command := filesCommand("mv ID PATH TO", "Move a file or a folder; into TO, if that is a folder", 2, 2, func(ctx context.Context, f onFiles) error {
		from, to := f.args[0], strings.TrimPrefix(f.args[1], f.id+":")
		if info, _ := f.Sandbox(f.id).StatFile(ctx, to, true); info.Type == api.TypeFolder {
			to = path.Join(to, path.Base(from))
		}
		_, err := f.Sandbox(f.id).MoveFile(ctx, from, to, force)
		if api.CodeOf(err) == api.Exists {
			return fmt.Errorf("%w, or add --force", err)
		}
		return err
	})
	command.Flags().BoolVarP(&force, "force", "f", false, "replace a file that is there")
	return command
}

func filesRemove() *cobra.Command {
	var recursive bool
	command := filesCommand("rm ID PATH...", "Remove files, links and folders", 1, -1, func(ctx context.Context, f onFiles) error {
		return eachOf(ctx, f.args, func(name string) error { return f.Sandbox(f.id).RemoveFile(ctx, name, recursive) })
	})
	command.Flags().BoolVarP(&recursive, "recursive", "r", false, "remove a folder with all that is in it")
	return command
}
