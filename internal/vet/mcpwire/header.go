package mcpwire

import (
	"encoding/base64"
	"net/http"
	"strings"
)

const (
	maxMirrored    = 64 // arguments copied into headers
	maxMirrorDepth = 8
	maxTokenLen    = 128
)

// callHeader returns the headers that a modern server checks against a call's
// body: the tool's name, and each argument that its schema marks with x-mcp-header.
func callHeader(tool Tool, args value) http.Header {
	h := nameHeader(tool.Name)
	mirror(h, value(tool.InputSchema), args, maxMirrorDepth)
	return h
}

func nameHeader(name string) http.Header { return http.Header{"Mcp-Name": {headerValue(name)}} }

func mirror(h http.Header, schema, args value, depth int) {
	if depth == 0 || !args.startsWith('{') {
		return
	}
	given := map[string]value{}
	for name, arg := range args.members() {
		given[string(name)] = arg
	}
	for name, property := range schema.get("properties").members() {
		arg := given[string(name)]
		if !arg.present() || arg.startsWith('[') {
			continue
		}
		if arg.startsWith('{') {
			mirror(h, property, arg, depth-1)
		} else if suffix := property.get("x-mcp-header").text(); isToken(suffix) && len(h) <= maxMirrored {
			h.Set("Mcp-Param-"+suffix, headerValue(arg.text()))
		}
	}
}

// headerValue wraps what a header could not carry unchanged.
func headerValue(s string) string {
	const prefix, suffix = "=?base64?", "?="
	if isPrintable(s) && s == strings.TrimSpace(s) && !(strings.HasPrefix(s, prefix) && strings.HasSuffix(s, suffix)) {
		return s
	}
	return prefix + base64.StdEncoding.EncodeToString([]byte(s)) + suffix
}

func isPrintable(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
}

// isToken reports whether s is short, and safe as a header's name or value.
func isToken(s string) bool {
	return s != "" && len(s) <= maxTokenLen && isPrintable(s) && !strings.ContainsAny(s, ` "(),/:;<=>?@[\]{}`)
}
