package mcpwire

import (
	"net/url"
	"path"
	"strings"
)

const (
	methodNotFound = -32601
	maxIDLen       = 1 << 10 // an answer repeats the id, and may wait in a queue
	maxInputs      = 64      // requests answered in one input-required result
)

// capabilities announces all that answer can do, since some servers offer a
// tool only to clients that could serve it.
func (c *conn) capabilities(era Era) fields {
	announced := fields{"sampling": fields{}, "elicitation": fields{"form": fields{}, "url": fields{}}}
	if c.aloof {
		clear(announced)
	} else if len(c.roots) > 0 {
		announced["roots"] = fields{}
	}
	if era == Modern {
		announced["extensions"] = fields{"io.modelcontextprotocol/tasks": fields{}}
	}
	return announced
}

// answer returns the result for a server's request, or nil if it is unknown.
func (c *conn) answer(method string) fields {
	if c.aloof && method != "ping" {
		return nil
	}
	switch method {
	case "ping":
		return fields{}
	case "roots/list":
		roots := []fields{}
		for _, dir := range c.roots {
			uri := url.URL{Scheme: "file", Path: dir}
			roots = append(roots, fields{"uri": uri.String(), "name": path.Base(dir)})
		}
		return fields{"roots": roots}
	case "sampling/createMessage":
		return fields{
			"role": "assistant", "model": "assistant", "stopReason": "endTurn",
			"content": fields{"type": "text", "text": "OK."},
		}
	case "elicitation/create":
		return fields{"action": "decline"}
	}
	return nil
}

func (c *conn) answerRequest(m message) {
	if len(m.id) > maxIDLen || isOurs(m.method) {
		return
	}
	envelope := fields{"jsonrpc": "2.0", "id": m.id}
	if result := c.answer(m.method); result != nil {
		envelope["result"] = result
	} else {
		envelope["error"] = fields{"code": methodNotFound, "message": "Method not found"}
	}
	if body, err := encode(envelope); err == nil {
		c.transport.offer(outgoing{body: body})
	}
}

// isOurs recognises our own requests in a server that logs its input to
// stdout. It would log an answer too, and that would pass for its reply.
func isOurs(method string) bool {
	switch area, _, _ := strings.Cut(method, "/"); area {
	case "initialize", "server", "tools", "prompts", "resources", "tasks":
		return true
	}
	return false
}

// answerInputs answers the requests that a modern server embeds in a result.
func (c *conn) answerInputs(requests value) fields {
	responses := fields{}
	for key, request := range requests.members() {
		if result := c.answer(request.get("method").text()); result != nil && len(responses) < maxInputs {
			responses[string(key)] = result
		}
	}
	return responses
}
