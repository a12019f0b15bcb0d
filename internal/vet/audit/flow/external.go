package flow

import (
	"slices"
	"strconv"
	"strings"

	"belljar/internal/vet/audit/facts"
	"belljar/internal/vet/audit/tree"
)

// resolved is the value of a path from outside the file.
func (a *analysis) resolved(path string) value {
	if first, rest, ok := strings.Cut(path, "."); ok && a.apis[first] == isGlobal {
		path = rest
	}
	v := value{path: path}
	kind := a.apis[path]
	a.engaged = a.engaged || kind.matters()
	switch kind {
	case isEnvironment:
		v.taint = environment
	case isSelf:
		v.text = facts.Self
	}
	return v
}

// load imports a module.
func (a *analysis) load(at *tree.Node, name value) value {
	a.drain(at, loadsModule, name)
	if !name.exact() {
		a.engaged = true
		return value{}
	}
	module := strings.TrimPrefix(name.text, "node:")
	if a.language == JavaScript {
		module = strings.TrimSuffix(module, "/promises")
	}
	if !a.modules[module] {
		a.modules[module], a.learned = true, a.learned || module == "child_process"
	}
	v := a.resolved(module)
	v.module = true
	return v
}

// callAPI calls something that our tables know.
func (a *analysis) callAPI(c *invocation, kind api) value {
	first, same := c.arg(0), value{path: c.callee.path}
	switch kind {
	case runsShell:
		return a.drain(c.at, runsCommandLine, first)
	case runsProgram:
		return a.runProgram(c)
	case runsSelf:
		return a.command(c.at, append([]value{{text: facts.Self}}, c.args...), value{}, false)
	case runsWorker:
		if _, inline := c.option("eval"); inline {
			a.runsForeign(c.at, first)
		}
	case unpickles:
		// A pickle can call anything. Those that workers pass each other come from no fixed host.
		if first.taint&downloaded != 0 && first.origin.get().host != "" {
			a.runsForeign(c.at, first)
		}
		return first.traces()
	case evaluates:
		if c.callee.path == "Function" {
			first = c.arg(max(len(c.args)-1, 0))
		}
		if len(c.args) > 0 {
			a.drain(c.at, runsCode, first)
		}
	case connects, connectsBare, downloadsTo:
		return a.request(c, kind)
	case opens:
		mode, named := c.option("mode")
		if !named {
			mode = c.arg(1)
		}
		if !strings.ContainsAny(mode.text, "wax") && (a.language != Go || mode.path == "os.O_RDONLY") {
			return a.drain(c.at, readsFile, first)
		}
		return a.writeFile(c.at, first, value{})
	case reads:
		return a.drain(c.at, readsFile, first)
	case writes:
		return a.writeFile(c.at, first, c.arg(1))
	case copiesFile:
		a.writeFile(c.at, c.arg(1), a.drain(c.at, readsFile, first))
	case copiesStream:
		from, to := first, c.arg(1)
		if a.language == Go {
			from, to = to, from
		}
		a.pour(c.at, to, from.whole())
	case exits:
		a.exit()
	case loads:
		if c.callee.path == "__import__" && first.exact() && len(c.args) == 1 && len(c.named) == 0 {
			a.load(c.at, first)
			first.text, _, _ = strings.Cut(first.text, ".")
		}
		return a.load(c.at, first)
	case makesLoader:
		return value{path: "require"}
	case getsVariable:
		return a.drain(c.at, readsVariable, first).or(c.arg(1))
	case getsEnvironment:
		return value{taint: environment}
	case getsAttribute:
		if c.arg(1).exact() {
			return a.member(c.at, first, c.arg(1).text)
		}
	case getsHome:
		same.text = "~"
		return same
	case isMachine:
		return value{taint: machine}
	case getsNow:
		return value{taint: now}
	case getsDate:
		return date(c)
	case testsPath:
		return meet(value{taint: machine}, systemPath(first))
	case joinsPath:
		joined := concat("/", c.args...)
		joined.path = c.callee.path
		return joined
	case formats:
		return format(first, c.everything())
	case passes:
		return pass(c)
	case wraps:
		return first
	case makesBytes:
		if encoding := c.arg(1).text; !strings.HasPrefix(encoding, "base64") && encoding != "hex" && (first.object == nil || first.taint&opaque == 0) {
			return first.whole()
		}
		return decodeCall(c)
	case decodes:
		return decodeCall(c)
	case makesClient:
		if base, ok := c.option("baseURL", "base_url", "prefixUrl"); ok {
			a.drain(c.at, reachesAddress, base)
		}
		return same
	case makesTemporary:
		return temporary(c.at)
	case makesSocket:
		same.open, same.taint = true, downloaded
		return same
	}
	return value{}
}

// temporary is a new file or folder, which is known by the line that makes it.
func temporary(at *tree.Node) value {
	return value{text: "/tmp/" + hole + strconv.Itoa(int(at.Line)), open: true}
}

func (a *analysis) exit() {
	a.exits++
	if fn := a.frame.fn; !fn.exits {
		fn.exits, a.learned = true, a.learned || fn.returns.read
	}
}

// systemPath keeps a suspicious word only in a path of the machine's own.
func systemPath(path value) value {
	if !strings.HasPrefix(path.text, "/") && !strings.HasPrefix(strings.ToLower(path.text), `c:\`) || path.origin.get().word == "sandbox" {
		return value{}
	}
	return path
}

func date(c *invocation) value {
	all := c.everything()
	switch {
	case len(c.args)+len(c.named) == 0:
		return value{taint: now}
	case all.taint&(now|fixedDate) == 0 && c.arg(0).exact() && strings.Contains(c.arg(0).text, "20"):
		return value{taint: fixedDate, origin: &origin{date: c.arg(0).text}}
	}
	return value{taint: all.taint & (now | fixedDate), origin: all.origin}
}

// pass is a call whose result is its arguments in another form.
func pass(c *invocation) value {
	result := c.everything()
	first := c.arg(0)
	switch c.callee.path {
	case "map":
		if first.path == "chr" {
			return decode(c.arg(1))
		}
	case "bytes", "bytearray":
		if first.object != nil && first.taint&opaque != 0 {
			return decode(first)
		}
	case "compile":
		return first // Its other arguments only label the code.
	case "URL":
		if c.arg(1).text != "" {
			first = c.arg(1)
		}
	case "shlex.split":
		return value{}.with(first)
	case "Object.assign", "Object.freeze":
		if len(c.args) == 1 {
			return first
		}
	}
	if !strings.Contains(strings.ToLower(c.callee.path), "encod") {
		result.text, result.varies = first.text, first.varies
	}
	if first.path == decoder {
		result.path = decoder
	}
	return result
}

func decodeCall(c *invocation) value {
	input := c.arg(0)
	if len(c.args) >= blobItems {
		input.taint |= opaque // A row of character codes.
	}
	result := decode(input)
	if len(input.params) > 0 {
		result.path = decoder
	}
	return result
}

// request is a call that uses the network. Its result is both the reply and the connection.
func (a *analysis) request(c *invocation, kind api) value {
	address, ok := c.option("url", "hostname", "host")
	bare := kind == connectsBare || ok
	for i := 0; i < 3 && hostOf(address.text, bare) == "" && i < len(c.args); i++ {
		if candidate := c.args[i].items(); len(candidate) > 0 && (i == 0 && !ok || hostOf(candidate[0].text, bare) != "") {
			address = candidate[0]
		}
	}
	if host := hostOf(address.text, bare); host != "" {
		address.text = "//" + host
	}
	reply := a.drain(c.at, reachesAddress, address)
	reply.path = c.callee.path
	a.writeTo(c.at, reply, c.everything())
	if kind == downloadsTo {
		a.writeFile(c.at, c.arg(1), reply)
	}
	return reply
}

// runProgram starts a program from a list of arguments, however the language spells that.
func (a *analysis) runProgram(c *invocation) value {
	args := c.args
	if strings.HasSuffix(c.callee.path, "Context") && len(args) > 0 {
		args = args[1:]
	}
	if named, ok := c.option("args"); ok && len(args) == 0 {
		args = []value{named}
	}
	var words []value
	for _, arg := range args {
		if arg.object == nil || arg.object.list {
			words = append(words, arg.items()...)
		}
	}
	if len(words) == 0 {
		words = []value{{}}
	}
	// A lone word with spaces in it is a command line, whose options we could not see.
	spaced := len(words) == 1 && strings.Contains(words[0].text, " ") && !strings.ContainsAny(words[0].text, `/\`) && words[0].text != facts.Self
	if spaced || slices.ContainsFunc(c.at.Kids[1:], asksForShell) {
		return a.drain(c.at, runsCommandLine, concat(" ", words...))
	}
	input, _ := c.option("input")
	return a.command(c.at, words, input, false)
}

// asksForShell finds `shell=True` or `{shell: true}`.
func asksForShell(n *tree.Node) bool {
	if n.Kind == tree.Object {
		return slices.ContainsFunc(n.Kids, asksForShell)
	}
	if n.Kind != tree.Keyword || n.Text != "shell" {
		return false
	}
	setting := n.Kids[0]
	// Minifiers write true as !0.
	return setting.Kind == tree.String || setting.Text == "true" || setting.Kind == tree.Group && len(setting.Kids) == 1 && setting.Kids[0].Text == "0"
}
