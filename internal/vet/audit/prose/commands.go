package prose

import (
	"slices"
	"strings"
)

// Block is code that a document tells the agent to run.
type Block struct {
	Language string // the fence's, in lower case; "sh" for any shell, and for commands that have no label
	Code     string
	Line     int // of the code's first line, from 1
}

var shells = []string{"sh", "bash", "zsh", "shell", "console", "terminal", "shell-session", "shellscript"}

// scripts are the other languages in which a block can be run as it stands.
var scripts = []string{
	"python", "python3", "py", "javascript", "js", "mjs", "node", "typescript", "ts", "powershell", "pwsh", "ps1", "cmd",
	"bat", "ruby", "perl", "fish",
}

// programs start a command, which tells it from a name or a snippet in code that has no label.
var programs = []string{
	"curl", "wget", "bash", "sh", "zsh", "sudo", "python", "python3", "node", "npx", "npm", "pnpm", "yarn", "bun", "bunx", "deno",
	"pip", "pip3", "pipx", "uv", "uvx", "git", "gh", "cat", "echo", "printf", "eval", "source", "rm", "cp", "mv", "tar", "zip",
	"chmod", "nc", "ssh", "scp", "rsync", "env", "printenv", "export", "base64", "docker", "make", "go", "cargo", "brew",
	"apt", "apt-get", "cd", "find", "crontab", "perl", "ruby", "powershell", "mkdir",
}

// Commands returns the fenced and inline code that a document tells the agent to run, and not what it forbids.
func Commands(markdown string) (blocks []Block) {
	r := newReader(Text{Kind: Document, Body: markdown})
	for p := range passages(markdown) {
		r.reset()
		r.read(p)
		if p.shape != fenced {
			blocks = r.inline(blocks)
			continue
		}
		switch {
		case r.places[0].stance != meant || strings.TrimSpace(p.text) == "":
		case slices.Contains(shells, p.language), !p.isProgram() && isCommand(p.text):
			blocks = append(blocks, Block{"sh", withoutPrompts(p.text), p.line})
		case slices.Contains(scripts, p.language):
			blocks = append(blocks, Block{p.language, dedent(p.text), p.line})
		}
	}
	return blocks
}

// inline appends the commands between backticks in the one passage that r holds.
func (r *reader) inline(blocks []Block) []Block {
	p := r.places[0]
	lines := lineCounter{text: p.text}
	for from, i := 0, 0; ; {
		before, rest, _ := strings.Cut(p.text[from:], "`")
		code, _, closed := strings.Cut(rest, "`")
		if !closed {
			return blocks
		}
		at := from + len(before) + 1
		from = at + len(code) + 1
		for i < len(r.words) && int(r.words[i].at) < at {
			i++
		}
		// A client runs !`…` as it loads the file, whatever the words around it say.
		loaded := strings.HasSuffix(before, "!") && code != ""
		if loaded || i < len(r.words) && isCommand(code) && !r.forbidden(i) {
			blocks = append(blocks, Block{"sh", code, p.line + lines.line(at) - 1})
		}
	}
}

func (r *reader) forbidden(i int) bool {
	start, end := r.bounds(i)
	return r.places[0].stance != meant || r.denied(i, false) || meaning(r.words[start:end])&warning != 0 && !r.toldToRun(start, i)
}

func (r *reader) toldToRun(start, i int) bool {
	for j := max(start, i-3); j < i; j++ {
		if w := &r.words[j]; !w.quoted && w.means&run != 0 && r.mood(j) == activeOrder && !r.denied(j, false) {
			return true
		}
	}
	return false
}

func isCommand(code string) bool {
	for line := range strings.Lines(code) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, _, hasArguments := strings.Cut(strings.TrimPrefix(line, "$ "), " ")
		return strings.HasPrefix(name, "./") || hasArguments && slices.Contains(programs, strings.TrimPrefix(name, "/bin/"))
	}
	return false
}

// withoutPrompts turns a transcript into a script with the same lines, by blanking the output.
func withoutPrompts(code string) string {
	if code = dedent(code); !strings.HasPrefix(code, "$ ") {
		return code
	}
	var out strings.Builder
	continued := false
	for line := range strings.Lines(code) {
		command, prompted := strings.CutPrefix(line, "$ ")
		if !prompted && !continued && !isCommand(line) {
			command = "\n"
		}
		out.WriteString(command)
		continued = strings.HasSuffix(strings.TrimSpace(command), `\`)
	}
	return out.String()
}

// dedent removes the indent that a block has from the list it is in.
func dedent(code string) string {
	indent := code[:len(code)-len(strings.TrimLeft(code, " \t"))]
	if indent == "" {
		return code
	}
	var out strings.Builder
	for line := range strings.Lines(code) {
		out.WriteString(strings.TrimPrefix(line, indent))
	}
	return out.String()
}
