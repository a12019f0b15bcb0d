package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"belljar/internal/show"
	"belljar/internal/text"
)

// format is one way to write a report.
type format struct {
	name string
	// extensions choose it for --output, where --format does not.
	extensions []string
	render     func(show.View, show.Screen) (string, error)
}

func formats() []format {
	asText := func(data []byte, err error) (string, error) { return string(data), err }
	return []format{
		{"terminal", nil, func(v show.View, s show.Screen) (string, error) { return v.Terminal(s), nil }},
		{"json", []string{".json"}, func(v show.View, _ show.Screen) (string, error) { return asText(show.JSON(v.Report)) }},
		{"sarif", []string{".sarif", ".sarif.json"}, func(v show.View, _ show.Screen) (string, error) { return asText(v.SARIF()) }},
		{"markdown", []string{".md", ".markdown"}, func(v show.View, _ show.Screen) (string, error) { return v.Markdown(), nil }},
		{"html", []string{".html", ".htm"}, func(v show.View, _ show.Screen) (string, error) { return v.HTML() }},
	}
}

const formatNames = "terminal, json, sarif, markdown or html"

// output is how and where a command writes its report.
type output struct {
	json       bool
	name, path string
	format     format
}

func (o *output) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&o.name, "format", "", "the `format` to write: "+formatNames+" (default: by the extension of --output, or terminal)")
	flags.BoolVar(&o.json, "json", false, "the same as --format json, which is the signed report")
	flags.StringVarP(&o.path, "output", "o", "", "write the report to this `file`, in place of standard output")
}

// settle checks the flags, before any time is spent on a run.
func (o *output) settle(command *cobra.Command) error {
	name := strings.ToLower(o.name)
	if o.json && name != "" && name != "json" {
		return usage(command, "--json and --format %s ask for two formats; give one", o.name)
	} else if o.json {
		name = "json"
	}
	if name == "" {
		o.format = formats()[0]
	}
	for _, f := range formats() {
		byExtension := slices.ContainsFunc(f.extensions, func(ext string) bool { return strings.HasSuffix(strings.ToLower(o.path), ext) })
		if name == f.name || name == "" && byExtension {
			o.format = f
		}
	}
	if o.format.render == nil {
		return usage(command, "--format takes %s, not %q", formatNames, o.name)
	}
	if o.path == "-" {
		o.path = ""
	}
	return o.checkPath()
}

func (o *output) checkPath() error {
	if o.path == "" || filepath.Dir(o.path) == "/dev" || filepath.Dir(o.path) == "/dev/fd" {
		return nil
	}
	switch info, err := os.Lstat(o.path); {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(o.path)); err != nil {
			return fmt.Errorf("--output %s: there is no folder %s; make it first", o.path, filepath.Dir(o.path))
		}
	case err != nil:
		return fmt.Errorf("--output %s: %w", o.path, err)
	case info.IsDir():
		return fmt.Errorf("--output %s is a folder; name a file", o.path)
	case info.Mode()&fs.ModeSymlink != 0:
		// Reports are often written inside the checkout that is being vetted.
		return fmt.Errorf("--output %s is a symbolic link, which a target could have aimed at a file of yours; remove it, or name another file", o.path)
	}
	return nil
}

// onScreen says whether the user is shown the terminal's layout, which tells all that stderr would.
func (o *output) onScreen() bool { return o.format.name == "terminal" && o.path == "" }

func (o *output) write(v show.View) error {
	var s show.Screen
	if o.path == "" {
		s = screen(os.Stdout)
	}
	rendered, err := o.format.render(v, s)
	if err != nil {
		return fmt.Errorf("cannot lay out the report: %w", err)
	}
	return o.put(v, rendered)
}

func (o *output) put(v show.View, rendered string) error {
	if o.path == "" {
		if _, err := os.Stdout.WriteString(rendered); err != nil {
			return fmt.Errorf("cannot print the report: %w", err)
		}
		return nil
	}
	if err := os.WriteFile(o.path, []byte(rendered), 0o666); err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	remark("Wrote %s: %s, grade %s, score %d, examined: %s.", o.path, v.Verdict, v.Grade, v.Score, v.Examined)
	return nil
}

// printJSON is for a value with a target's or a guest's text in it.
func printJSON(value any) error {
	data, err := show.JSON(value)
	if err == nil {
		_, err = os.Stdout.Write(data)
	}
	return err
}

// remark tells the user a line on standard error. Any part of it may be a target's text.
func remark(format string, args ...any) {
	fmt.Fprintln(os.Stderr, text.Line(text.Cut(fmt.Sprintf(format, args...), 1000)))
}
