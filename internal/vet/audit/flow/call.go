package flow

import (
	"slices"
	"strings"

	"belljar/internal/vet/audit/tree"
)

// invocation is a call whose parts have been evaluated.
type invocation struct {
	at               *tree.Node
	callee, receiver value
	// method is the name after the last dot, if there is one.
	method string
	args   []value
	// named holds the named arguments.
	named []namedValue
}

type namedValue struct {
	name  string
	value value
}

func (c *invocation) arg(i int) value {
	if i < len(c.args) {
		return c.args[i]
	}
	return value{}
}

// option finds a named argument, or a field of an object of options.
func (c *invocation) option(names ...string) (value, bool) {
	for _, name := range names {
		for _, n := range c.named {
			if n.name == name {
				return n.value, true
			}
		}
		for _, arg := range c.args {
			if arg.object != nil && arg.object.fields[name] != nil && arg.object.fields[name].set {
				return arg.object.fields[name].load(), true
			}
		}
	}
	return value{}, false
}

// everything is the traces of all the arguments.
func (c *invocation) everything() (all value) {
	for _, arg := range c.args {
		all = all.with(arg.whole())
	}
	for _, n := range c.named {
		all = all.with(n.value.whole())
	}
	return all
}

func (a *analysis) call(n *tree.Node) value {
	c := &invocation{at: n}
	callee := n.Kids[0]
	for callee.Kind == tree.Group && len(callee.Kids) == 1 {
		callee = callee.Kids[0]
	}
	switch callee.Kind {
	case tree.Func: // It is walked once its arguments are known.
	case tree.Member:
		c.receiver, c.method = a.eval(callee.Kids[0]), callee.Text
		if c.receiver.taint&environment == 0 || !isMethodName(c.method) {
			c.callee = a.member(callee, c.receiver, c.method)
		}
	default:
		c.callee = a.eval(callee)
	}
	var callbacks []*tree.Node
	for _, arg := range n.Kids[1:] {
		switch {
		case arg.Kind == tree.Keyword:
			c.named = append(c.named, namedValue{arg.Text, a.eval(arg)})
		case arg.Kind == tree.Func && callee.Kind != tree.Func:
			c.args, callbacks = append(c.args, value{}), append(callbacks, arg)
		default:
			c.args = append(c.args, a.eval(arg))
		}
	}
	if callee.Kind == tree.Func {
		return a.apply(c, a.function(callee, c.args).fn)
	}
	result := a.invoke(c)
	return a.callBack(c, result, callbacks)
}

// callBack walks the functions written into a call, which are handed what the call yields.
func (a *analysis) callBack(c *invocation, result value, callbacks []*tree.Node) value {
	handed := result.traces()
	switch {
	case c.method == "then":
		handed, result = c.receiver, value{}
	case c.receiver.object != nil && c.receiver.object.list:
		handed = element(c.receiver)
	}
	given := []value{handed, handed.traces(), handed.traces()}
	if len(callbacks) > 0 && a.apis[c.callee.path] == makesPromise {
		promise := a.objects[c.at]
		if promise == nil {
			promise = &object{}
			a.objects[c.at] = promise
		}
		a.function(callbacks[0], []value{{fn: &function{collects: &promise.rest}}})
		result, callbacks = promise.rest.load(), callbacks[1:]
	}
	transforms := slices.Contains([]string{"then", "map", "flatMap", "reduce", "some", "every", "find"}, c.method)
	for _, callback := range callbacks {
		fn := a.function(callback, given).fn
		if fn.acts {
			a.effects++
		}
		if transforms {
			result = fn.returns.load().or(result)
		}
	}
	// A function can also be handed over by name, as in `.then(eval)`.
	if handed.taint != 0 {
		for _, arg := range c.args {
			if kind := a.apis[arg.path]; arg.fn != nil || kind == evaluates || kind == runsShell || kind == decodes {
				result = a.invoke(&invocation{at: c.at, callee: arg, args: []value{handed}}).or(result)
			}
		}
	}
	return result
}

func (a *analysis) invoke(c *invocation) value {
	if c.method == "call" || c.method == "apply" || c.method == "bind" {
		if _, known := a.apis[c.receiver.path]; known || c.receiver.fn != nil {
			if c.method == "bind" {
				return c.receiver
			}
			args := c.args[min(1, len(c.args)):]
			if c.method == "apply" && a.apis[c.receiver.path] != decodes {
				args = c.arg(1).items()
			}
			c = &invocation{at: c.at, callee: c.receiver, args: args}
		}
	}
	if kind := a.kindOf(c); kind != 0 {
		return a.callAPI(c, kind)
	}
	if module := a.throughBundler(c); module.module {
		return module
	}
	switch {
	case c.callee.fn != nil:
		return a.apply(c, c.callee.fn)
	case c.callee.object != nil && c.callee.object.class:
		return value{object: c.callee.object} // An instance shares its class's fields.
	case c.method != "":
		return a.callMethod(c)
	}
	return value{path: c.callee.path}
}

func (a *analysis) kindOf(c *invocation) api {
	if kind := a.apis[c.callee.path]; kind != 0 && kind != leadsToEffect {
		return kind
	}
	// A bundler's table of modules hides where these come from, but nothing else has their names.
	if a.modules["child_process"] && c.callee.fn == nil && strings.HasSuffix(c.method, "Sync") && !c.receiver.module {
		return a.apis["child_process."+c.method]
	}
	return 0
}

// throughBundler sees through the helpers with which compilers load and wrap modules.
func (a *analysis) throughBundler(c *invocation) value {
	if a.language != JavaScript || len(c.args) == 0 || len(c.args) > 2 || c.receiver.module {
		return value{}
	}
	first := c.args[0]
	if first.module {
		return first
	}
	callee := c.at.Kids[0]
	if len(c.args) == 1 && first.exact() && (strings.Contains(callee.Text, "require") ||
		c.method == "" && (first.text == "child_process" || strings.HasPrefix(first.text, "node:"))) {
		return a.load(c.at, first)
	}
	return value{}
}

// apply calls a function of the file's, by its summary.
func (a *analysis) apply(c *invocation, fn *function) value {
	if fn.collects != nil {
		a.store(fn.collects, c.arg(0).whole().traces())
		return value{}
	}
	if fn.acts {
		a.effects++
	}
	if fn.exits {
		a.exit()
	}
	passed := func(p *param) value {
		for _, n := range c.named {
			if n.name == p.name {
				return n.value
			}
		}
		return c.arg(slices.Index(fn.params, p))
	}
	for _, p := range fn.params {
		p.used = true
		for _, r := range p.sinks {
			if arg := passed(p); arg.taint != 0 || arg.text != "" || len(arg.params) > 0 || arg.object != nil {
				a.follow(c.at, r, arg)
			}
		}
	}
	result := fn.returns.load()
	traced := result.params
	result.params = nil
	for _, p := range traced {
		if p.owner != fn {
			result = result.with(value{params: []*param{p}})
		} else if arg := passed(p).whole(); result.taint&decoded == 0 && result.path == decoder {
			plain := decode(arg)
			result.text = plain.text
			result = result.with(plain)
		} else {
			// What a function makes of the environment is seldom the environment still.
			arg.taint &^= environment
			result = result.with(arg)
		}
	}
	return result
}

// decoder is the path of a value that was decoded from a parameter.
const decoder = "(decoded)"

// callMethod is a method of something that our tables do not know.
func (a *analysis) callMethod(c *invocation) value {
	receiver, name := c.receiver, strings.ToLower(c.method)
	made := receiver.whole().traces()
	switch name {
	case "get", "pop", "setdefault", "fetch":
		if made.taint&environment != 0 {
			return a.drain(c.at, readsVariable, c.arg(0)).or(c.arg(1))
		}
	case "keys", "has", "hasownproperty":
		return value{}
	case "includes", "indexof", "test", "match", "search", "startswith", "endswith", "find", "contains", "some":
		if receiver.path == "re" || receiver.path == "strings" || receiver.path == "bytes" {
			return meet(c.arg(0), c.arg(1))
		}
		return meet(made, c.everything()).with(value{taint: made.taint & downloaded})
	case "after", "before", "isafter", "isbefore":
		return compare(">", made, c.everything())
	case "write", "end", "send", "sendall", "request", "writelines", "writestring", "communicate":
		a.pour(c.at, receiver, c.everything())
	case "set", "setbasicauth":
		if strings.HasPrefix(receiver.path, "net/http.NewRequest") {
			a.writeTo(c.at, receiver, c.everything())
		}
	case "read":
		if strings.HasPrefix(receiver.path, "configparser.") {
			return a.drain(c.at, readsFile, c.arg(0))
		}
	case "do":
		if request := c.arg(0); strings.HasPrefix(request.path, "net/http.NewRequest") {
			return request // It stands for its reply, whichever client sends it.
		}
	case "pipe":
		a.pour(c.at, c.arg(0), made)
		return c.arg(0).with(made)
	case "read_text", "read_bytes", "open":
		if strings.HasPrefix(receiver.path, "pathlib.") {
			return a.drain(c.at, readsFile, receiver)
		}
	case "write_text", "write_bytes":
		a.writeFile(c.at, receiver, c.arg(0))
	case "push", "append", "extend", "add", "update":
		if receiver.object != nil && !receiver.object.class {
			a.store(&receiver.object.rest, c.everything().traces())
		}
		if strings.Contains(receiver.path, "createDecipher") {
			return decode(c.arg(0))
		}
	case "decrypt", "decompress":
		return decode(c.arg(0))
	case "reverse":
		if receiver.path == letters {
			return decode(made)
		}
	case "split":
		if receiver.exact() && c.arg(0).isEmptyString() {
			made.path = letters
			return made
		}
	case "join":
		if separator, list := receiver, c.arg(0); list.object != nil || receiver.object != nil {
			if receiver.object != nil {
				separator, list = list, receiver
			}
			if list.object.list && list.object.rest.value.taint == 0 {
				return concat(separator.text, list.items()...).with(list)
			}
		}
		return made.with(c.everything())
	case "joinpath":
		joined := concat("/", append([]value{receiver}, c.args...)...)
		joined.path = receiver.path
		return joined
	case "format":
		return format(receiver, c.everything())
	case "concat", "decode", "encode":
		if len(c.args) > 0 && (receiver.text == "" || name == "concat") {
			return made.with(c.everything())
		}
		return receiver
	case "tostring", "trim", "strip", "rstrip", "expanduser", "resolve", "as_posix", "to_string", "unwrap":
		if receiver.text != "" || receiver.path == decoder {
			return receiver
		}
	case "_compile":
		a.drain(c.at, runsCode, c.arg(0))
	}
	made.path, made.open = c.callee.path, receiver.open
	if made.open {
		made.text = receiver.text
	}
	return made
}

// letters is the path of a fixed string that was split into its characters.
const letters = "(letters)"

// format makes holes of a format string's fields.
func format(template, arguments value) value {
	var b strings.Builder
	for text := template.text; text != ""; {
		start := strings.IndexAny(text, "%{")
		if start < 0 {
			b.WriteString(text)
			break
		}
		end := min(start+2, len(text))
		if closing := strings.IndexByte(text[start:], '}'); text[start] == '{' && closing > 0 {
			end = start + closing + 1
		}
		b.WriteString(text[:start] + hole)
		text = text[end:]
	}
	return value{text: b.String()}.with(template).with(arguments)
}
