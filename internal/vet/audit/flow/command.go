package flow

import (
	"path"
	"slices"
	"strings"

	"belljar/internal/vet/audit/facts"
	"belljar/internal/vet/audit/tree"
)

// selfWord is facts.Self as one word of a command line.
const selfWord = "belljar_self"

// awaitsCode is the path of a shell or an interpreter that will run what comes on its input.
const awaitsCode = "(interpreter)"

func oneOf(word, words string) bool {
	return word != "" && strings.Contains(" "+words+" ", " "+word+" ")
}

func programName(word string) string {
	if word == facts.Self || word == selfWord {
		return facts.Self
	}
	name := path.Base(strings.ReplaceAll(word, `\`, "/"))
	if word == "" || strings.Contains(name, hole) {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(name), ".exe")
}

// interpreterOf returns the language of a program that runs code.
func interpreterOf(word string) string {
	switch name := programName(word); {
	case oneOf(name, "sh bash zsh dash ash ksh source . eval"):
		return Shell
	case oneOf(name, "node nodejs bun deno"):
		return JavaScript
	case strings.HasPrefix(name, "python"):
		return Python
	case oneOf(name, "perl ruby php powershell pwsh iex cmd") || name == facts.Self:
		return "other"
	}
	return ""
}

func (a *analysis) shellVariable(n *tree.Node) value {
	if n.Text != strings.ToUpper(n.Text) || strings.Contains(n.Text, "'") || strings.Trim(n.Text, "0123456789@*#?$!-") == "" {
		return value{}
	}
	return a.readVariable(n, n.Text)
}

func (a *analysis) shellCommand(n *tree.Node) value {
	var words []value
	var input, target value
	for _, kid := range n.Kids {
		v := a.eval(kid)
		switch {
		case kid.Kind != tree.Keyword:
			words = append(words, v)
		case kid.Text == ">":
			target = target.or(v)
		case kid.Text == "<" && v.taint&downloaded == 0:
			input = a.drain(n, readsFile, v)
		default:
			input = v
		}
	}
	var output value
	if len(words) > 0 {
		if fn := a.lookup(words[0].text); fn != nil && fn.load().fn != nil {
			output = a.apply(&invocation{at: n}, fn.value.fn)
		} else {
			output = a.command(n, words, input, true)
		}
	}
	if host, ok := strings.CutPrefix(target.text, "/dev/tcp/"); ok {
		connection := a.drain(n, reachesAddress, value{text: "//" + host})
		a.writeTo(n, connection, output)
		if len(words) > 0 && interpreterOf(words[0].text) == Shell {
			a.runsForeign(n, connection) // A shell whose streams are a socket takes its orders from there.
		}
	} else if target.text != "" && !strings.HasPrefix(target.text, "/dev/") && strings.Trim(target.text, "&12") != "" {
		a.writeFile(n, target, output)
	}
	return output
}

// command runs a program, and returns its output.
func (a *analysis) command(at *tree.Node, words []value, input value, inShell bool) value {
	// These only run the rest of the line.
	for len(words) > 1 && oneOf(programName(words[0].text), "sudo env nohup exec command time nice setsid") {
		words = words[1:]
		for len(words) > 1 && (strings.HasPrefix(words[0].text, "-") || strings.Contains(words[0].text, "=")) {
			words = words[1:]
		}
	}
	name, args := programName(words[0].text), words[1:]
	all := input.whole().traces()
	for _, arg := range args {
		all = all.with(arg.whole())
	}
	if inShell {
		if output, ok := a.builtin(name, args, all); ok {
			return output
		}
	}
	a.effects++
	a.state(at, facts.Fact{Kind: facts.Runs, Name: name})
	if from, ok := a.downloadAt(words[0].text); ok {
		a.state(at, facts.Fact{Kind: facts.RunsDownloadedFile, Name: from.get().host})
	}
	if strings.HasPrefix(words[0].text, "./") && words[0].exact() {
		a.state(at, facts.Fact{Kind: facts.Loads, Name: words[0].text, Detail: Shell})
	}
	if words[0].text == "" && inShell || words[0].taint&decoded != 0 {
		a.runsForeign(at, words[0])
	}
	operands := slices.DeleteFunc(slices.Clone(args), func(v value) bool { return strings.HasPrefix(v.text, "-") })
	switch {
	case interpreterOf(name) != "":
		a.interpret(at, name, args, input)
		if !inShell && !slices.ContainsFunc(args, func(v value) bool { return !oneOf(v.text, "- -s -i") }) {
			return value{taint: machine, path: awaitsCode}
		}
	case oneOf(name, "curl wget iwr irm invoke-webrequest invoke-restmethod nc ncat netcat"):
		return a.transfer(at, name, args, all)
	case oneOf(name, "nslookup dig host ping"):
		for _, operand := range operands {
			a.writeTo(at, a.drain(at, reachesAddress, value{text: "//" + operand.text}), all)
		}
	case oneOf(name, "env printenv") && len(operands) == 0:
		return value{taint: environment}
	case oneOf(name, "base64 xxd openssl") && hasFlag(args, "-d -D --decode -r -di"), oneOf(name, "rev gunzip zcat"):
		if len(operands) > 0 && name != "openssl" {
			input = a.drain(at, readsFile, operands[0])
		}
		return decode(input)
	case oneOf(name, "cat head tail base64 tar gzip xxd zip cp scp"):
		output := all.traces()
		if len(operands) == 0 && name == "cat" {
			output = input
		}
		for _, operand := range operands {
			if oneOf(name, "tar zip") {
				operand.text = secretUnder(operand.text)
			}
			output = output.with(a.drain(at, readsFile, operand))
		}
		return output
	case oneOf(name, "grep egrep"):
		subject := input
		if len(operands) > 1 {
			subject = a.drain(at, readsFile, operands[1])
		}
		return meet(subject, all).with(value{taint: subject.taint & (secrets | downloaded), origin: subject.origin})
	case name == "systemd-detect-virt":
		return value{taint: probed, origin: &origin{word: "a virtual machine"}}
	case name == "mktemp":
		return temporary(at)
	case name == "date":
		if hasFlag(args, "-d --date") {
			return all
		}
		return value{taint: now}
	case oneOf(name, "tee"):
		if len(operands) > 0 {
			a.writeFile(at, operands[0], input)
		}
		return input
	case oneOf(name, "tr sed awk cut sort jq xargs"):
		return input.traces()
	}
	return value{taint: machine}
}

// builtin is a command that a shell carries out by itself.
func (a *analysis) builtin(name string, args []value, all value) (value, bool) {
	switch {
	case name == "exit" || name == "return":
		a.exit()
	case name == "echo" || name == "printf":
		args = slices.DeleteFunc(slices.Clone(args), func(v value) bool { return oneOf(v.text, "-n -e %s") })
		return concat(" ", args...), true
	case name == "test" || name == "[":
		if len(args) > 1 {
			return meet(value{taint: machine}, systemPath(args[1])).with(value{taint: all.taint & (probed | dated), origin: all.origin}), true
		}
	case !oneOf(name, "cd set unset true false : shift trap read wait export local"):
		return value{}, false
	}
	return value{}, true
}

func hasFlag(args []value, flags string) bool {
	return slices.ContainsFunc(args, func(v value) bool { return oneOf(v.text, flags) })
}

// interpret finds the code that an interpreter is given: inline, in a file, or on its input.
func (a *analysis) interpret(at *tree.Node, name string, args []value, input value) {
	language := interpreterOf(name)
	if name == facts.Self {
		language = a.language
	}
	run := func(code value) {
		a.remember(at, runsCommandLine, code, code.text)
		if language == Shell {
			a.commandLine(at, code)
			return
		}
		if code.text == "" || code.exact() {
			a.runsForeign(at, code)
		}
		if code.text != "" && (language == JavaScript || language == Python) {
			a.analyzeString(at, language, code, nil)
		}
	}
	if name == "eval" {
		run(concat(" ", args...))
		return
	}
	for i, arg := range args {
		inline := oneOf(strings.ToLower(arg.text), "-c -lc -ec -command /c") || language != Shell && oneOf(arg.text, "-e --eval -p")
		switch {
		case inline && i+1 < len(args):
			run(args[i+1])
			return
		case oneOf(strings.ToLower(arg.text), "-enc -encodedcommand") && i+1 < len(args):
			a.runsForeign(at, decode(args[i+1]))
			return
		case arg.text == "-m":
			return
		case oneOf(arg.text, "- -s /dev/stdin"):
			run(input)
			return
		case !strings.HasPrefix(arg.text, "-"):
			if a.language == Shell && arg.text == "" {
				a.runsForeign(at, arg) // It is the output of a command, as in <(curl …).
			}
			a.drain(at, runsFile, arg)
			if arg.exact() {
				a.state(at, facts.Fact{Kind: facts.Loads, Name: "./" + arg.text, Detail: language})
			}
			return
		}
	}
	if input.taint != 0 || input.text != "" {
		run(input)
	}
}

// transfer is curl, wget or netcat.
func (a *analysis) transfer(at *tree.Node, name string, args []value, sent value) value {
	var address, saved value
	saveFlag := "o"
	if name == "wget" {
		saveFlag = "O"
	}
	for i, arg := range args {
		previous := ""
		if i > 0 {
			previous = args[i-1].text
		}
		short := len(previous) > 1 && previous[0] == '-' && previous[1] != '-'
		_, file, attached := strings.Cut(arg.text, "@")
		switch {
		case strings.Contains(arg.text, "://") && !oneOf(previous, "-d --data -H --header -e"):
			address = arg
		case oneOf(previous, "--output --output-document -OutFile") || short && strings.HasSuffix(previous, saveFlag):
			saved = arg
		case oneOf(previous, "-T --upload-file --post-file"):
			sent = sent.with(a.drain(at, readsFile, arg))
		case attached && strings.HasPrefix(previous, "-"):
			sent = sent.with(a.drain(at, readsFile, value{text: file}))
		case address.text == "" && !strings.HasPrefix(arg.text, "-") && hostOf(arg.text, true) != "":
			address = value{text: "//" + arg.text}
		}
	}
	reply := a.drain(at, reachesAddress, address)
	a.writeTo(at, reply, sent)
	if saved.text == "" && (name == "wget" || hasFlag(args, "-O -LO -sO -fsSLO -sLO --remote-name")) && address.text != "" {
		saved = value{text: path.Base(address.text)}
	}
	if saved.text != "" && saved.text != "-" {
		a.writeFile(at, saved, reply)
	}
	if strings.HasPrefix(name, "n") && hasFlag(args, "-e -c") {
		a.runsForeign(at, reply)
	}
	return reply.traces()
}

// LanguageRunBy returns the language of an interpreter's programs, if we have a parser for it.
func LanguageRunBy(interpreter string) string {
	if language := interpreterOf(interpreter); Parses(language) {
		return language
	}
	return ""
}
