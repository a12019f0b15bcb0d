package definitions

import (
	"strings"

	"belljar/internal/vet/audit/tree"
)

// call finds a definition that is made by a decorator, a registration or a constructor.
func (f *finder) call(v value) {
	if len(v.Kids) < 2 {
		return
	}
	callee := v.kid(0)
	if callee.Kind == tree.Call {
		if kind := registers(calleeName(callee.Kids[0])); kind != "" && len(v.Kids) == 2 {
			f.decorated(kind, callee, v.kid(1))
		}
		return
	}
	name := calleeName(callee.Node)
	f.server(v, name)
	if callee.Kind == tree.Member && (name == "from_function" || name == "new") {
		if kind := kindOfType(calleeName(callee.Kids[0])); kind != "" && !f.decorated(kind, v, f.subjectOf(v)) && len(v.Kids) > 3 {
			f.registered(kind, v)
		}
		return
	}
	if kind := kindOfType(name); kind != "" && f.has(v, "name") {
		if kind == Resource && f.has(v, "uri", "uritemplate") || kind != Resource && f.has(v, "description", "inputschema") {
			f.configured(kind, v)
		}
		return
	}
	if kind := registers(name); kind != "" && !f.decorated(kind, v, f.subjectOf(v)) {
		f.registered(kind, v)
	}
	if built, ok := strings.CutPrefix(name, "New"); ok && kindOfType(strings.TrimSuffix(built, "WithRawSchema")) != "" {
		f.built(kindOf(built), v)
	}
}

// registers returns the kind of definition that a function of this name registers.
func registers(name string) string {
	if len(name) < len(Tool) || len(name) > len("register_resource_template") || name[0] == '_' {
		return ""
	}
	switch fold(name) {
	case "tool", "addtool", "registertool", "registerapptool", "registertooltask", "mcptool", "functiontool":
		return Tool
	case "prompt", "addprompt", "registerprompt", "mcpprompt":
		return Prompt
	case "resource", "addresource", "registerresource", "registerappresource", "registerresourcetemplate", "mcpresource":
		return Resource
	}
	return ""
}

// subjectOf returns the function in add_tool(f) or add_tool(fn=f).
func (f *finder) subjectOf(call value) value {
	if function := f.own(call, "fn"); function.Node != nil {
		return function
	}
	return call.kid(1)
}

// decorated adds the definition that a function makes, with the options in a call. It reports
// whether subject is a function.
func (f *finder) decorated(kind string, options, subject value) bool {
	function := f.resolve(subject)
	d := Definition{Kind: kind, Name: function.Text, Line: int(options.Line)}
	decorator := options.Kids[0]
	if function.is(tree.Func) {
		d.Description = dedent(f.text(f.docstring(function)))
		f.describe(&d, value{function.Kids[0], f.inside(function)})
	} else if !f.imported(subject) || !isPythonRegistration(options, subject) {
		return false
	}
	// In @tool("name", "description", schema) the options have places.
	first := f.text(options.kid(1))
	if kind == Resource && !strings.Contains(first+f.text(f.own(options, "uri")), "://") {
		return true
	}
	if kind == Prompt && decorator.Kind == tree.Name && (options.kid(1) == subject || !f.has(options, "name", "description")) {
		return true
	}
	if first != "" && kind != Resource {
		if d.Name = first; !isToolName(first) {
			return true
		}
		if description := f.text(options.kid(2)); description != "" {
			d.Description = description
			f.describe(&d, options.kid(3))
		}
	}
	f.fill(&d, options)
	for i := 1; i < len(options.Kids); i++ {
		if argument := options.kid(i); argument.is(tree.Call) && argument.Kids[0].Text == "annotations" {
			f.annotate(&d, argument)
		} else if argument.is(tree.Object) {
			f.fill(&d, argument)
		}
	}
	if d.Name != "" {
		f.add(d)
	}
	return true
}

// isPythonRegistration reports add_tool(f) and tool()(f), in which f can only be a function.
func isPythonRegistration(options, subject value) bool {
	return options.kid(1) != subject || calleeName(options.Kids[0]) == "add_tool"
}

// registered adds the definition in server.tool(name, description?, schema?, annotations?, handler),
// or in server.registerTool(name, config, handler).
func (f *finder) registered(kind string, call value) {
	first, explicit := 1, len(calleeName(call.Kids[0])) > len(kind)
	if explicit && len(call.Kids) > 4 && f.name(call.kid(1)) == "" {
		first++ // A helper that takes the server first.
	}
	d := Definition{Kind: kind, Name: f.name(call.kid(first)), Line: int(call.Line)}
	rest := len(call.Kids) - first - 1
	if rest < 1 || d.Name == "" || kind != Resource && !isToolName(d.Name) {
		return
	}
	if kind == Resource {
		first++
		address := f.resolve(call.kid(first))
		if !explicit && !strings.Contains(f.text(address)+f.text(address.kid(1)), "://") {
			return
		}
	}
	name := d.Name
	for i := first + 1; i < len(call.Kids); i++ {
		switch argument, text := call.kid(i), f.text(call.kid(i)); {
		case i == first+1 && text != "":
			d.Description = text
		case f.text(f.field(argument, "description")) != "" || f.field(argument, "inputschema").Node != nil || f.field(argument, "annotations").Node != nil:
			f.fill(&d, argument)
		case i < len(call.Kids)-1 || calleeName(call.Kids[0]) == "new":
			f.describe(&d, argument)
			f.annotate(&d, argument)
		}
	}
	// Browsers and terminals have a prompt too, with a question and a default or a callback.
	if d.Name = name; explicit || rest > 1 || kind == Tool && f.resolve(call.kid(first+1)).is(tree.Func) {
		f.add(d)
	}
}

// built adds the definition in Go's mcp.NewTool(name, options…).
func (f *finder) built(kind string, call value) {
	first := 1
	if kind == Resource {
		first++
	}
	d := Definition{Kind: kind, Name: f.name(call.kid(first)), Line: int(call.Line)}
	for i := first + 1; i < len(call.Kids); i++ {
		option := f.resolve(call.kid(i))
		if option.is(tree.List) {
			for j := range option.Kids {
				f.option(&d, option.kid(j))
			}
		} else if text := f.text(option); i == first+1 && text != "" {
			d.Description = text
		} else {
			f.option(&d, option)
		}
	}
	qualifier := call.kid(0).kid(0)
	if d.Name != "" && qualifier.Node != nil && (mentions(qualifier.Text, "mcp") || mentions(f.resolve(qualifier).Text, "mcp")) {
		f.add(d)
	}
}

func (f *finder) option(d *Definition, option value) {
	if !option.is(tree.Call) {
		f.describe(d, option)
		return
	}
	switch argument := option.kid(1); calleeName(option.Kids[0]) {
	case "WithDescription", "WithPromptDescription", "WithResourceDescription", "WithTemplateDescription":
		d.Description = f.text(argument)
	case "WithReadOnlyHintAnnotation":
		d.ReadOnly = f.truth(argument)
	case "WithDestructiveHintAnnotation":
		d.Destructive = f.truth(argument)
	case "WithToolAnnotation":
		f.annotate(d, argument)
	default:
		f.describe(d, option)
	}
}

// server finds the instructions that a server is constructed with.
func (f *finder) server(call value, name string) {
	if sameKey(name, "withinstructions") {
		f.instructions(call.kid(1))
		return
	}
	// In a minified bundle only the first argument, {name, version}, shows what is constructed.
	named := strings.HasSuffix(name, "Server") || strings.HasSuffix(name, "MCP") || name == "InitializationOptions" || name == "tool_handler"
	if !named && !(f.has(call.kid(1), "version") && f.has(call.kid(1), "name")) {
		return
	}
	f.instructions(f.field(call, "instructions"))
	for i := 1; i < min(len(call.Kids), 4); i++ {
		f.instructions(f.field(call.kid(i), "instructions"))
	}
	if name == "FastMCP" {
		f.instructions(call.kid(2))
	}
}
