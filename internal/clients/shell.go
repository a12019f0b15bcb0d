package clients

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// maxLine bounds a command line, and with it the depth of the shell parser's stack.
const maxLine = 16 << 10

const tooInvolved = "Its command is a shell script that does more than start one program. Read it, and vet what it starts."

// line resolves a command that may have arguments in it.
func (r *resolver) line(command string, args []string) launched {
	command = strings.TrimSpace(command)
	words := splitLoosely(command)
	// A path with spaces is one word if it is there, or if it ends in a program's name and has no option in it.
	isPath := len(words) > 1 && localPath().MatchString(command) && !knows(program(words[0])) &&
		!strings.Contains(command, " -") && knows(program(command))
	if path := r.path(command); isPath || len(words) > 1 && path != "" && exists(path) {
		words = []string{command}
	}
	return r.command(append(words, args...))
}

// splitLoosely splits at spaces outside quotes, as clients do. A backslash is only a character.
func splitLoosely(line string) (words []string) {
	var word strings.Builder
	quote, open := rune(0), false
	for _, c := range line {
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, open = c, true
		case quote != 0 || !unicode.IsSpace(c):
			word.WriteRune(c)
			open = true
		case open:
			words, open = append(words, word.String()), false
			word.Reset()
		}
	}
	if open {
		words = append(words, word.String())
	}
	return words
}

// windowsShell resolves what follows cmd or powershell.
func (r *resolver) windowsShell(args []string) launched {
	at := slices.IndexFunc(args, func(arg string) bool {
		return slices.Contains([]string{"/c", "/k", "-c", "-command"}, strings.ToLower(arg))
	})
	if at < 0 || at+1 == len(args) {
		return unresolved(tooInvolved)
	}
	if args = args[at+1:]; strings.Contains(strings.Join(args, ""), "%") {
		r.differs("words that a shell fills in")
	}
	if len(args) == 1 {
		args = splitLoosely(args[0])
	}
	for {
		end := slices.Index(args, "&&")
		if end < 2 || !r.prepare(append([]string{strings.ToLower(args[0])}, args[1:end]...)) {
			break
		}
		args = args[end+1:]
	}
	for _, arg := range args {
		if strings.Contains(arg, "|") || strings.HasSuffix(arg, ";") || strings.Count(arg, "&") > strings.Count(arg, "=") {
			return unresolved(tooInvolved)
		}
	}
	if len(args) == 0 {
		return unresolved(tooInvolved)
	}
	return r.line(args[0], args[1:])
}

// shell resolves what follows sh and its likes.
func (r *resolver) shell(args []string) launched {
	for i, arg := range args {
		if !strings.HasPrefix(arg, "-") {
			return r.script(arg, args[i+1:])
		}
		if !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c") && i+1 < len(args) {
			return r.shellScript(args[i+1])
		}
	}
	return unresolved(tooInvolved)
}

func (r *resolver) shellScript(script string) launched {
	if len(script) > maxLine {
		return unresolved(tooInvolved)
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return unresolved(tooInvolved)
	}
	if strings.ContainsAny(script, "$~*?{\\") {
		r.differs("words that a shell fills in")
	}
	var commands [][]string
	simple := true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			r.assign(script, node.Assigns)
			var words []string
			for _, word := range node.Args {
				words = append(words, literal(script, word.Parts))
			}
			if len(words) > 0 {
				commands = append(commands, words)
			}
		case *syntax.DeclClause:
			r.assign(script, node.Args)
		case *syntax.CmdSubst, *syntax.ProcSubst:
			r.caveat("Its shell command also runs other commands, which are not vetted.")
			return false
		case *syntax.Redirect:
			if to := literal(script, node.Word.Parts); !slices.Contains([]string{"/dev/null", "1", "2"}, to) {
				r.caveat("Its shell command also redirects to or from a file.")
			}
		case *syntax.BinaryCmd:
			simple = simple && node.Op == syntax.AndStmt
		case syntax.Command:
			simple = false
		}
		return simple
	})
	if !simple || len(commands) == 0 {
		return unresolved(tooInvolved)
	}
	for _, words := range commands[:len(commands)-1] {
		if !r.prepare(words) {
			return unresolved(tooInvolved)
		}
	}
	return r.command(commands[len(commands)-1])
}

// prepare takes in a command that only sets the scene for the next. It is false for any other.
func (r *resolver) prepare(words []string) bool {
	switch last := words[len(words)-1]; words[0] {
	case "cd":
		r.dir = r.path(last)
	case "set":
		r.setVariable(last)
	case "source", ".", "nvm":
		r.caveat("Its shell command first loads a script, which is not vetted.")
	default:
		return false
	}
	return true
}

func (r *resolver) assign(script string, assigns []*syntax.Assign) {
	for _, a := range assigns {
		if a.Name != nil && a.Value != nil {
			r.env[a.Name.Value] = literal(script, a.Value.Parts)
		}
	}
}

// literal takes the quotes off a word, and expands nothing.
func literal(script string, parts []syntax.WordPart) string {
	var out strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			out.WriteString(strings.ReplaceAll(part.Value, `\ `, " "))
		case *syntax.SglQuoted:
			out.WriteString(part.Value)
		case *syntax.DblQuoted:
			out.WriteString(literal(script, part.Parts))
		case *syntax.ParamExp:
			if from, to := int(part.Pos().Offset()), int(part.End().Offset()); from <= to && to <= len(script) {
				out.WriteString(script[from:to])
			}
		default:
			out.WriteString("${VALUE}")
		}
	}
	return out.String()
}
