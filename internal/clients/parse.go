package clients

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"belljar/internal/text"
	"belljar/internal/yamlfile"
)

const (
	maxConfig = 64 << 20 // Claude Code keeps its history in its config.
	maxDepth  = 500
)

func readText(path string) (string, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxConfig+1))
	if len(data) > maxConfig {
		return "", fmt.Errorf("it is larger than %d MiB", maxConfig>>20)
	}
	return text.Decode(data), err
}

func (f *finder) cannotRead(path string, err error) {
	if inner := (*fs.PathError)(nil); errors.As(err, &inner) {
		err = inner.Err
	}
	f.Problems = append(f.Problems, Problem{path, 0, fmt.Sprintf("cannot read it (%v); mend or remove it", err)})
}

// load returns a file's keys and its text. If it cannot, it notes a problem.
func (f *finder) load(path string) (top map[string]any, content string) {
	content, err := readText(path)
	if err != nil {
		f.cannotRead(path, err)
		return nil, ""
	}
	top, problem := parse(filepath.Ext(path), content)
	if problem != nil {
		problem.Config = path
		f.Problems = append(f.Problems, *problem)
	}
	return top, content
}

// parse words its own problems, since a parser's may quote a secret.
func parse(extension, content string) (map[string]any, *Problem) {
	format, read := "JSON", readJSON
	switch strings.ToLower(extension) {
	case ".toml":
		format, read = "TOML", readTOML
	case ".yaml", ".yml":
		format, read = "YAML", readYAML
	}
	value, line, cause := read(content)
	if line > 0 {
		lines := strings.Split(strings.TrimRight(content, "\n"), "\n")
		line = min(line, len(lines))
		if cause == "" {
			cause = likelyCause(format, lines[line-1])
		}
		return nil, &Problem{Line: line, Message: "this is not valid " + format + "; " + cause}
	}
	if value != nil && object(value) == nil {
		return nil, &Problem{Line: 1, Message: "this should be keys with values, such as mcpServers; check that it is the right file"}
	}
	return object(value), nil
}

var (
	tabIndent     = text.Pattern(`(?m)^\t[ \t]*[^\s#]`)
	lineNumber    = text.Pattern(`line (\d+)`)
	loneBackslash = text.Pattern(`"[^"]*(?:[A-Za-z]:\\[^\\]|[^\\]\\[^\\"/bfnrtu])`)
)

func likelyCause(format, line string) string {
	switch {
	case strings.HasPrefix(strings.TrimSpace(line), "```"):
		return "remove the lines with ```"
	case strings.ContainsAny(line, "“”‘’"):
		return "replace the curly quotes with straight ones"
	case loneBackslash().MatchString(line):
		return `in double quotes, write each backslash as \\`
	case format == "JSON" && strings.Contains(line, "'"):
		return "strings need double quotes"
	case format == "YAML":
		return "check the indentation and the quotes from this line on"
	}
	return "check the commas, quotes and brackets here and on the line before"
}

func lineOf(err error) int {
	if m := lineNumber().FindStringSubmatch(err.Error()); m != nil {
		line, _ := strconv.Atoi(m[1])
		return max(line, 1)
	}
	return 1
}

// The readers return a value, or else a line and perhaps a cause.

func readJSON(content string) (value any, line int, cause string) {
	data, empty, deepAt := tidyJSON(content + "\n")
	if deepAt > 0 {
		return nil, deepAt, "it is nested too deeply for a config"
	} else if empty {
		return nil, 0, ""
	}
	data, err := hujson.Standardize(data)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, lineOf(err), "it ends before a bracket, a quote or a comment is closed"
	} else if err != nil {
		return nil, lineOf(err), ""
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil, 1, ""
	}
	return value, 0, ""
}

// tidyJSON turns the odd blanks that come with pasting into spaces, and finds the line at which
// the nesting would exhaust the parser's stack.
func tidyJSON(content string) (tidy []byte, empty bool, deepAt int) {
	var out bytes.Buffer
	depth, closer, skipTo := 0, "", 0
	empty = true
	for i, r := range content {
		switch rest := content[i:]; {
		case i < skipTo:
		case closer == `"` && r == '\\':
			skipTo = i + 2
		case closer != "":
			if strings.HasPrefix(rest, closer) {
				closer, skipTo = "", i+len(closer)
			}
		case strings.HasPrefix(rest, "//"):
			closer = "\n"
		case strings.HasPrefix(rest, "/*"):
			closer, skipTo = "*/", i+2
		case r == '\n':
		case unicode.IsSpace(r), r == '\u200b', r == '\ufeff', r == 0x1a:
			r = ' '
		default:
			empty = false
			switch r {
			case '"':
				closer = `"`
			case '{', '[':
				depth++
			case '}', ']':
				depth--
			}
			if depth > maxDepth {
				return nil, false, strings.Count(content[:i], "\n") + 1
			}
		}
		out.WriteRune(r)
	}
	return out.Bytes(), empty && closer == "", 0
}

func readTOML(content string) (value any, line int, cause string) {
	if strings.Count(content, "[")+strings.Count(content, "{") > 100*maxDepth {
		return nil, 1, "it has too many brackets for a config"
	}
	var top map[string]any
	err := toml.Unmarshal([]byte(strings.ReplaceAll(content, "\u00a0", " ")), &top)
	if err == nil {
		return top, 0, ""
	}
	if at := (*toml.DecodeError)(nil); errors.As(err, &at) {
		line, _ = at.Position()
	}
	if strings.Contains(err.Error(), "already") {
		cause = "a key or a table is given twice, so remove one"
	}
	return nil, max(line, 1), cause
}

func readYAML(content string) (value any, line int, cause string) {
	// Among lines indented with spaces, a tab could stand for any depth.
	if at := tabIndent().FindStringIndex(content); at != nil && strings.Contains(content, "\n ") {
		return nil, strings.Count(content[:at[0]], "\n") + 1, "this line is indented with a tab and others with spaces, so use spaces"
	}
	for decoder := yaml.NewDecoder(strings.NewReader(yamlfile.Tidy(content))); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return value, 0, ""
		} else if err != nil {
			return nil, lineOf(err), ""
		}
		if len(document.Content) == 0 || yamlfile.IsNull(document.Content[0]) {
			continue
		} else if value != nil {
			return nil, max(document.Line, 1), "a second document starts here, so remove the `---` and merge the two"
		}
		if err := document.Decode(&value); err != nil {
			return nil, lineOf(err), "a key is given twice, or an alias or a tag cannot be read"
		}
	}
}

// object returns nil for what is not keys with values.
func object(value any) map[string]any {
	loose, ok := value.(map[any]any)
	if !ok {
		strict, _ := value.(map[string]any)
		return strict
	}
	out := map[string]any{}
	for key, v := range loose {
		out[scalar(key)] = v
	}
	return out
}

// scalar returns "" for what is not a string, a number or a switch.
func scalar(value any) string {
	switch value.(type) {
	case nil, []any, map[string]any, map[any]any:
		return ""
	}
	return fmt.Sprint(value)
}

func scalars(value any) (words []string) {
	list, _ := value.([]any)
	for _, item := range list {
		words = append(words, scalar(item))
	}
	return words
}
