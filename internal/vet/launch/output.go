package launch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/internal/vet/evidence"
)

var (
	escapes = text.Pattern(`\x1b\[[0-9;?]*[A-Za-z]`)
	// Runtimes print stack frames, and the source line that threw, around the message.
	frame = text.Pattern(`^\s+at\s|^\s+File "|^\s*\^+\s*$|^\s*throw\s|^\s*raise\s|^(file://|node:|/)\S+:\d+$|^Node\.js v|^Traceback|A complete log of`)
	// wanting marks a line that complains of something absent or wrong.
	wanting = text.Pattern(`(?i)requir|missing|not (been )?(set|found|provided|defined|configured|specified)|\bmust\b|please|\bset\b|\bprovide|\bno\b|unset|undefined|invalid|expected|KeyError|\bneed|\bempty|\bwithout`)
	// missingField is how pydantic, on two lines, names a setting whose variable is not set.
	missingField = text.Pattern(`(?m)^\w+\r?\n +[Ff]ield required.*`)
	variable     = text.Pattern(`(?:^|[^\w/.-])([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)\b`)
)

func plain(output string) string { return escapes().ReplaceAllString(output, "") }

// messages returns the lines that a person would read.
func messages(output string) []string {
	var lines []string
	output = missingField().ReplaceAllStringFunc(plain(output), func(match string) string {
		field, _, _ := strings.Cut(match, "\n")
		return "The variable " + variableName(field) + " is required"
	})
	for line := range strings.Lines(output) {
		if line = strings.TrimRight(line, " \r\n"); line != "" && !frame().MatchString(line) {
			lines = append(lines, text.Cut(strings.TrimSpace(line), 600))
		}
	}
	return lines
}

var errorLines = []func() *regexp.Regexp{
	text.Pattern(`^(\w+\.)*\w*(Error|Exception)\b.*: `),
	text.Pattern(`(?i)^(npm error|npm ERR!|gyp ERR! stack) (?:[^c]|c[^o]|co[^d])`),
	text.Pattern(`(?i)\b(error|fatal|failed|cannot|unable|not found)\b`),
}

// TellingLine picks the line of a program's output that best says what went wrong.
func TellingLine(output string) string {
	lines := messages(output)
	if len(lines) == 0 {
		return "it printed nothing"
	}
	for _, pattern := range errorLines {
		if i := slices.IndexFunc(lines, pattern().MatchString); i >= 0 {
			return text.Cut(lines[i], 300)
		}
	}
	return text.Cut(lines[len(lines)-1], 300)
}

// symptoms are tried in order, each against every line.
var symptoms = []struct {
	reason  string
	pattern func() *regexp.Regexp
}{
	{evidence.ResourceLimit, text.Pattern(`(?i)heap out of memory|MemoryError|allocation failed|ENOMEM|ENOSPC|No space left|can't start new thread|spawn\w* .*EAGAIN`)},
	{evidence.MissingBinary, text.Pattern(`(?i)spawn\w* \S+ ENOENT|command not found|^\S*sh: .*not found|env: .*No such file|(executable|binary|\bCLI\b|command|program).{0,40}(not found|not installed|is missing)|not (found )?(in|on) (your |the )?\$?PATH|is not installed|FileNotFoundError: .*: '[\w-]+'$|(requires?|needs?|unsupported) (node|python)(\.js)?( version)?\W{0,4}v?\d|No such built-in module`)},
	{evidence.NeedsCredentials, text.Pattern(`(?i)\b40[13]\b.*(unauthori[sz]ed|forbidden)|unauthori[sz]ed|unauthenticated|authentication (failed|error|is required|required)|not (logged in|authenticated)`)},
	{evidence.NeedsNetwork, text.Pattern(`ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ECONNRESET|(?i)connection (refused|reset|terminated)|fetch failed|(failed|unable|could not|cannot) (to )?connect`)},
	{evidence.NeedsCredentials, text.Pattern(`(?i)(requir|missing|invalid|\bset\b|provide|\bno\b|\bneed|KeyError).*(api[ _-]?key|token\b|secret|password|credential)|(api[ _-]?key|token\b|secret|password|credential).*(requir|missing|invalid|\bnot\b|\bmust\b)`)},
	{evidence.NeedsArguments, text.Pattern(`(?i)(requir|missing|provide|specify|expected|unknown|unrecognized).*(argument|option|parameter|flag|command|variable)|(argument|option|parameter|variable).*(requir|missing|not set)|^usage\b|^not enough .*arguments`)},
}

// syntax matches the parser errors whose "token" is no credential.
var syntax = text.Pattern(`(?i)unexpected token`)

// Diagnose gives the reason for a failure, and the line of output that shows it.
func Diagnose(f Failure) (reason, detail string) {
	if f.OutOfMemory {
		return evidence.ResourceLimit, "it was ended for using more than the sandbox's memory"
	}
	lines := slices.DeleteFunc(messages(f.Output), syntax().MatchString)
	for _, symptom := range symptoms {
		// A server that runs on has only warned, and a warning does not say why it is silent.
		if i := slices.IndexFunc(lines, symptom.pattern().MatchString); i >= 0 && (f.Exited || symptom.reason != evidence.NeedsArguments) {
			return symptom.reason, text.Cut(lines[i], 300)
		}
	}
	switch {
	case len(f.Hosts) > 0:
		return evidence.NeedsNetwork, "it wants a real answer from " + text.Cut(f.Hosts[0], 100) + " first: " + TellingLine(f.Output)
	case !f.Exited:
		return evidence.Timeout, "it ran on without answering: " + TellingLine(f.Output)
	case len(askedVariables(f.Output)) > 0:
		return evidence.NeedsArguments, TellingLine(f.Output)
	case len(messages(f.Output)) == 0:
		return evidence.Crashed, fmt.Sprintf("it exited with code %d, and printed nothing", f.Code)
	}
	return evidence.Crashed, TellingLine(f.Output)
}

// askedVariables lists the variables named in a complaint, or in the list that follows one.
func askedVariables(output string) []string {
	var names []string
	listing := false
	for _, line := range messages(output) {
		complains := wanting().MatchString(line)
		matches := variable().FindAllStringSubmatch(line, -1)
		if complains || listing {
			for _, match := range matches {
				if !IsSystemVariable(match[1]) && !slices.Contains(names, match[1]) && len(names) < 20 {
					names = append(names, match[1])
				}
			}
		}
		listing = complains && strings.HasSuffix(line, ":") || listing && len(matches) > 0
	}
	return names
}

var prefixDemand = text.Pattern("(?i)(?:must|should|expect|invalid|requir|\\bneed|\\bnot\\b|n't).*?(?:starts?|starting|begins?|beginning|prefixed) with:? *[\"'`]?([A-Za-z0-9][\\w.-]{0,15}[\\w-])")

// demandedPrefix finds a complaint like "the key must start with 'sk_'".
func demandedPrefix(output string) (prefix, line string) {
	for _, line := range messages(output) {
		if match := prefixDemand().FindStringSubmatch(line); match != nil {
			return match[1], line
		}
	}
	return "", ""
}

func mentions(output, word string) bool {
	return slices.Contains(strings.FieldsFunc(output, func(r rune) bool { return strings.ContainsRune(" \t\n,[]{}|'\"`=", r) }), word)
}

var (
	option     = text.Pattern(`(?:^|[\s'"\x60(])(--[a-z][\w-]*)`)
	positional = text.Pattern(`<([\w .-]+)>`)
	optional   = text.Pattern(`\[[^\]]*\]`)
	// These are how yargs lists options, and how argparse, click and commander list arguments.
	missingOptions   = text.Pattern(`^Missing required arguments?: ([a-z][\w-]*(?:, [\w-]+)*)$`)
	missingArguments = text.Pattern(`(?i)arguments are required: (.+)|missing (?:required )?argument '([\w-]+)`)
	subject          = text.Pattern(`(?i)\b(database url|connection string|url|director(?:y|ies)|folder|path|file)\b`)
)

// askedArguments turns a complaint or a usage line into arguments, as placeholders.
func (s *Search) askedArguments(output string) []string {
	if named := namedArguments(output); named != nil {
		return named
	}
	var fromUsage []string
	for _, line := range messages(output) {
		if strings.HasPrefix(strings.ToLower(line), "usage") {
			if fromUsage == nil {
				line = optional().ReplaceAllString(line, "")
				for _, word := range strings.Fields(positional().ReplaceAllStringFunc(line, func(p string) string { return "<" + variableName(p) + ">" })) {
					if strings.HasPrefix(word, "<") || strings.HasPrefix(word, "--") {
						fromUsage = append(fromUsage, word)
					}
				}
			}
			continue
		}
		if !wanting().MatchString(line) {
			continue
		}
		var args []string
		for _, match := range option().FindAllStringSubmatch(line, 4) {
			if match[1] != "--help" && !slices.Contains(args, match[1]) {
				args = append(args, match[1], "<value>")
			}
		}
		if len(args) > 0 {
			return args
		}
		if what := subject().FindString(line); what != "" && strings.Contains(strings.ToLower(line), "argument") && fromUsage == nil {
			return []string{"<" + variableName(what) + ">"}
		}
	}
	return fromUsage
}

// namedArguments reads the complaint of a well-known argument parser.
func namedArguments(output string) (args []string) {
	for _, line := range messages(output) {
		var list string
		if match := missingOptions().FindStringSubmatch(line); match != nil {
			list = "--" + strings.ReplaceAll(match[1], ", ", ", --")
		} else if match := missingArguments().FindStringSubmatch(line); match != nil {
			list = match[1] + match[2]
		} else {
			continue
		}
		for name := range strings.SplitSeq(list, ", ") {
			if name = name[strings.LastIndex(name, "/")+1:]; strings.HasPrefix(name, "-") {
				args = append(args, name, "<value>")
			} else {
				args = append(args, "<"+variableName(name)+">")
			}
		}
		break
	}
	return args
}

// suggestedArguments are the ways to ask for a server that a program's help mentions.
func suggestedArguments(output string) [][]string {
	var list [][]string
	if mentions(output, "--transport") {
		list = append(list, []string{"--transport", "stdio"})
	}
	for _, line := range messages(output) {
		if word, _, _ := strings.Cut(line, " "); slices.Contains([]string{"stdio", "mcp", "serve", "server", "start"}, word) {
			list = append(list, []string{word})
		}
	}
	return list
}
