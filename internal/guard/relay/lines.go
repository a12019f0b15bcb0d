package relay

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"
)

var errEndless = errors.New("it sent a line without an end")

// readLines hands on each line with its newline, in a buffer that is used again.
// Of a line past the limit it hands on only the outline: at once if that has
// an id, as the end may be far off, or else at the end.
func readLines(from io.Reader, limit int, whole func(line []byte), tooLong func(object)) error {
	in := bufio.NewReaderSize(from, 64<<10)
	for {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			line = bytes.Clone(line)
		}
		for errors.Is(err, bufio.ErrBufferFull) && len(line) <= limit {
			var more []byte
			more, err = in.ReadSlice('\n')
			line = append(line, more...)
		}
		if len(bytes.TrimSuffix(line, []byte("\n"))) > limit {
			err = skipLine(in, line, err, 16*limit, tooLong)
		} else if len(bytes.TrimSpace(line)) > 0 {
			whole(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func skipLine(in *bufio.Reader, part []byte, err error, most int, tooLong func(object)) error {
	var o outline
	o.add(part)
	told := o.members().get("id") != nil
	if told {
		tooLong(o.members())
	}
	for size := len(part); errors.Is(err, bufio.ErrBufferFull); size += len(part) {
		if size > most {
			return errEndless
		}
		part, err = in.ReadSlice('\n')
		o.add(part)
	}
	if !told {
		tooLong(o.members())
	}
	return err
}

// An outline is the top level of a message that cannot be read whole, with 0
// for all that is nested. It tells which request would wait for ever.
type outline struct {
	top               []byte
	depth             int
	inString, escaped bool
}

func (o *outline) add(part []byte) {
	for _, c := range part {
		keep := o.depth <= 1
		switch {
		case o.escaped:
			o.escaped = false
		case o.inString:
			o.inString, o.escaped = c != '"', c == '\\'
		case c == '"':
			o.inString = true
		case c == '{' || c == '[':
			if o.depth++; o.depth == 2 {
				c = '0'
			}
		case c == '}' || c == ']':
			o.depth--
		}
		if keep && len(o.top) < 16<<10 {
			o.top = append(o.top, c)
		}
	}
}

func (o *outline) members() object {
	members, _ := parseObject(o.top)
	return members
}

func outlineOf(line []byte) object {
	var o outline
	o.add(line)
	return o.members()
}

// oneLine respells valid JSON so that every reader takes it for one line of the same text.
func oneLine(line []byte) []byte {
	if !utf8.Valid(line) {
		line = bytes.ToValidUTF8(line, []byte("\uFFFD"))
	}
	// A CR can only be between values, and the others only inside strings.
	for _, swap := range [...][2]string{{"\r", ""}, {"\u0085", `\u0085`}, {"\u2028", `\u2028`}, {"\u2029", `\u2029`}} {
		if bytes.Contains(line, []byte(swap[0])) {
			line = bytes.ReplaceAll(line, []byte(swap[0]), []byte(swap[1]))
		}
	}
	return line
}
