package definitions

import (
	"slices"
	"strings"
	"unicode"

	"belljar/internal/vet/audit/tree"
)

// object finds a definition that is written as one literal.
func (f *finder) object(v value, label string) {
	if f.has(v, "instructions") && (mentions(v.Text, "server", "initializeresult") || f.has(v, "protocolversion", "serverinfo", "capabilities")) {
		f.instructions(f.own(v, "instructions"))
	}
	if !f.has(v, "name") {
		return
	}
	if kind := f.objectKind(v, label); kind != "" {
		f.configured(kind, v)
	}
}

// configured adds the definition whose name and all else are fields of config.
func (f *finder) configured(kind string, config value) {
	name := f.name(f.field(config, "name"))
	if name == "" || kind == Tool && !isToolName(name) && !f.has(config, "inputschema") {
		return
	}
	d := Definition{Kind: kind, Line: int(config.Line)}
	f.fill(&d, config)
	f.add(d)
}

func (f *finder) objectKind(v value, label string) string {
	described := f.has(v, "description")
	typed := kindOfType(v.Text[strings.LastIndexByte(v.Text, '.')+1:])
	switch labelled := kindOf(label); {
	case typed != "" && mentions(v.Text, "mcp"):
		return typed
	case f.has(v, "inputschema"):
		return Tool
	case f.has(v, "getdescription") && labelled == Tool && f.hasHandler(v):
		return Tool
	case !described:
	case f.has(v, "uri", "uritemplate") && (labelled == Resource || f.has(v, "mimetype")):
		return Resource
	case labelled == Prompt && (f.has(v, "arguments", "argsschema") || label == "prompts" || label == "addPrompt") && !f.has(v, "type", "message"):
		return Prompt
	case f.has(v, "in", "version") || f.isCommand(v, label):
		// A parameter in OpenAPI, a package, or a command line's subcommand.
	case f.isObjectSchema(f.own(v, "parameters")), f.isObjectSchema(f.own(v, "schema")):
		return Tool
	case f.has(v, "parameters", "schema") && (labelled == Tool || f.hasHandler(v)), labelled == Tool && f.hasHandler(v):
		return Tool
	}
	return ""
}

func kindOfType(name string) string {
	switch name {
	case "Tool", "MCPTool", "McpTool", "FunctionTool":
		return Tool
	case "Prompt":
		return Prompt
	case "Resource", "ResourceTemplate":
		return Resource
	}
	return ""
}

func isToolName(name string) bool {
	return name != "" && len(name) <= maxName && name[0] != '-' && !strings.ContainsFunc(name, unicode.IsSpace)
}

func (f *finder) has(v value, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return f.own(v, key).Node != nil })
}

func (f *finder) hasHandler(v value) bool {
	return slices.ContainsFunc([]string{"run", "handler", "execute", "handle", "call", "callback", "cb", "invoke"}, func(key string) bool {
		handler := f.own(v, key)
		return handler.Node != nil && (f.resolve(handler).is(tree.Func) || f.imported(handler))
	})
}

// hasArguments reports an entry whose handler is added elsewhere. An OpenAPI operation's
// parameters are a list, so it is not one.
func (f *finder) hasArguments(v value) bool {
	return f.has(v, "description") && !f.has(v, "name") && (f.isObjectSchema(f.own(v, "parameters")) || f.isObjectSchema(f.own(v, "inputschema")))
}

// isCommand reports the marks of a command line's or an editor's table, which look like tools.
func (f *finder) isCommand(v value, label string) bool {
	return f.has(v, "alias", "aliases", "usage", "flags", "options", "builder", "short", "default", "command", "subcommands") ||
		kindOf(label) == "" && mentions(label, "command", "cmd", "option", "flag", "rule", "task", "script", "keyword", "migration")
}

// table finds tools in a map from their names to their descriptions and handlers.
func (f *finder) table(v value, label string) {
	var entries []value
	described := false
	for i, kid := range v.Kids {
		if kid.Kind != tree.Keyword {
			continue
		}
		if entry := f.entry(v.kid(i), label); entry.is(tree.Object) && isToolName(kid.Text) && (f.hasHandler(entry) || f.hasArguments(entry)) {
			if f.isCommand(entry, label) {
				return
			}
			entries = append(entries, v.kid(i))
			described = described || f.text(f.own(entry, "description")) != ""
		}
	}
	if !described {
		return
	}
	kind := kindOf(label)
	if kind == "" {
		kind = Tool
	}
	for _, keyword := range entries {
		f.refill()
		d := Definition{Kind: kind, Name: keyword.Text, Line: int(keyword.Line)}
		f.fill(&d, f.entry(keyword, label))
		f.add(d)
	}
}

// entry returns a field's object, which may be wrapped as in tool({…}).
func (f *finder) entry(keyword value, label string) value {
	v := keyword.kid(0)
	if v.is(tree.Group) || v.is(tree.Name) && mentions(label, Tool, "mcp") {
		v = f.resolve(v)
	}
	if v.is(tree.Call) && len(v.Kids) == 2 && kindOf(calleeName(v.Kids[0])) == Tool {
		return v.kid(1)
	}
	return v
}

func (f *finder) instructions(v value) {
	if text := f.text(v); text != "" {
		f.add(Definition{Kind: Instructions, Description: text, Line: int(v.Line)})
	}
}
