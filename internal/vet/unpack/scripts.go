package unpack

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
)

const maxEntryPointsBytes = 1 << 20

// A script is a console or GUI script that an installer generates.
type script struct{ name, module, object string }

// scriptTarget is "module:object [extras]". It admits nothing but names, as they are pasted into a program.
var scriptTarget = sync.OnceValue(func() *regexp.Regexp {
	const dotted = `([\pL_][\pL\pN_]*(?:\.[\pL_][\pL\pN_]*)*)`
	return regexp.MustCompile(`^` + dotted + `\s*:\s*` + dotted + `\s*(?:\[.*\])?$`)
})

func readScripts(e entry) ([]script, error) {
	if e.size > maxEntryPointsBytes {
		return nil, fmt.Errorf("entry %q is larger than %s; build the wheel again", e.name, byteSize(maxEntryPointsBytes))
	}
	file, err := e.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	return parseScripts(string(text))
}

// parseScripts reads entry_points.txt line by line, as importlib.metadata does.
func parseScripts(text string) ([]script, error) {
	var scripts []script
	wanted := false
	for i, line := range strings.Split(strings.TrimPrefix(text, "\uFEFF"), "\n") {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]") {
			wanted = line == "[console_scripts]" || line == "[gui_scripts]"
			continue
		}
		if !wanted || line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		name, target, _ := strings.Cut(line, "=")
		name = strings.TrimSpace(name)
		clean, err := cleanName(name)
		if err != nil {
			return nil, fmt.Errorf("entry_points.txt:%d: %w", i+1, err)
		}
		match := scriptTarget().FindStringSubmatch(strings.TrimSpace(target))
		if match == nil || clean == "." || strings.ContainsAny(name, `/\`) {
			return nil, fmt.Errorf("entry_points.txt:%d: %.80q is not of the form name = module:function; mend it and build the wheel again", i+1, line)
		}
		scripts = append(scripts, script{name: name, module: match[1], object: match[2]})
	}
	return scripts, nil
}

func (s script) source() string {
	imported, _, _ := strings.Cut(s.object, ".")
	return fmt.Sprintf("import sys\nfrom %s import %s\nif __name__ == \"__main__\":\n    sys.exit(%s())\n", s.module, imported, s.object)
}

// withShebang replaces a first line that starts with the wheel format's "#!python".
func withShebang(file io.Reader, shebang string) (io.Reader, error) {
	const placeholder = "#!python"
	content := bufio.NewReader(file)
	head, err := content.Peek(len(placeholder))
	if err != nil && err != io.EOF {
		return nil, err
	}
	if string(head) != placeholder {
		return content, nil
	}
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		_, err = content.ReadSlice('\n')
	}
	if err != nil && err != io.EOF {
		return nil, err
	}
	return io.MultiReader(strings.NewReader(shebang), content), nil
}
