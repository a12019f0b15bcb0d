package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"belljar/client"
	"belljar/internal/text"
)

// mostPlots bounds the files that one cell leaves on this machine.
const mostPlots = 1000

// cellPrinter shows a cell as a terminal can.
type cellPrinter struct {
	folder        string
	asJSON        bool
	saved, number int
}

func (p *cellPrinter) all(stream *client.Stream[client.CodeOutput]) error {
	var end client.CodeEnd
	for output, err := range stream.All() {
		if err == nil {
			err = p.print(output)
		}
		if err != nil {
			return err
		}
		if output.End != nil {
			end = *output.End
		}
	}
	switch {
	case end.TimedOut:
		return exit{124, nil}
	case end.Exception != nil:
		return exit{1, nil}
	}
	return nil
}

func (p *cellPrinter) print(o client.CodeOutput) error {
	stdout, stderr := o.Stdout, o.Stderr
	if d := o.Display; d != nil {
		if err := p.save(d); err != nil {
			return err
		}
		if form := cmp.Or(d.Markdown, d.Text, d.LaTeX, string(d.JSON), d.HTML); form != "" {
			stdout = form + "\n"
		}
	}
	if p.asJSON {
		return json.NewEncoder(os.Stdout).Encode(o)
	}
	if o.End != nil && o.End.Exception != nil {
		stderr = o.End.Exception.Traceback
	}
	if o.End != nil && o.End.Restarted {
		stderr += "belljar: the interpreter had ended, so this code ran in a new one, without the old variables\n"
	}
	return errors.Join(printHostile(os.Stdout, stdout), printHostile(os.Stderr, stderr))
}

// printHostile lets a guest's text do no more to a terminal than lay itself out.
func printHostile(to *os.File, s string) error {
	if info, err := to.Stat(); err == nil && info.Mode()&fs.ModeCharDevice != 0 {
		var safe strings.Builder
		for at := strings.IndexAny(s, "\n\r\t"); at >= 0; at = strings.IndexAny(s, "\n\r\t") {
			safe.WriteString(text.Line(s[:at]) + s[at:at+1])
			s = s[at+1:]
		}
		s = safe.String() + text.Line(s)
	}
	_, err := io.WriteString(to, s)
	return err
}

// save writes a display's picture under the next name that is free.
func (p *cellPrinter) save(d *client.Display) error {
	data, kind := d.PNG, "png"
	if len(data) == 0 {
		data, kind = d.JPEG, "jpg"
	}
	if len(data) == 0 {
		data, kind = []byte(d.SVG), "svg"
	}
	if len(data) == 0 {
		return nil
	}
	if p.saved++; p.folder == "" {
		if p.saved == 1 && !p.asJSON {
			fmt.Fprintln(os.Stderr, "belljar: add --plots FOLDER to save pictures")
		}
		return nil
	}
	if p.saved > mostPlots {
		return fmt.Errorf("the code showed over %d pictures, so it was interrupted; save them in the sandbox instead", mostPlots)
	}
	if err := os.MkdirAll(p.folder, 0o777); err != nil {
		return err
	}
	for {
		p.number++
		name := filepath.Join(p.folder, fmt.Sprintf("plot-%d.%s", p.number, kind))
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return err
		}
		_, err = file.Write(data)
		if err = errors.Join(err, file.Close()); err == nil {
			fmt.Fprintln(os.Stderr, "belljar: saved", name)
		}
		return err
	}
}
