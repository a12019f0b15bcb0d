package relay

import (
	"bytes"
	"fmt"
	"strconv"
)

const (
	parseError     = -32700
	invalidRequest = -32600
	methodNotFound = -32601
	invalidParams  = -32602
	internalError  = -32603
	needsVisit     = -32042 // the user must first open a URL

	callTool   = "tools/call"
	listen     = "subscriptions/listen"
	cancelled  = "notifications/cancelled"
	metaPrefix = "io.modelcontextprotocol/"

	maxID = 1 << 10
)

// A message is a request, a notification or an answer.
type message struct {
	object
	raw    []byte
	method string
	id     []byte
}

// parseMessage reports whether raw is a message that can be read in only one way.
func parseMessage(raw []byte) (m message, ok bool) {
	o, ok := parseObject(raw)
	m = message{object: o, raw: raw, method: unquote(o.get("method")), id: o.get("id")}
	if !ok || !o.plain("jsonrpc", "id", "method", "params", "result", "error") {
		return m, false
	}
	result, failure := o.get("result"), o.get("error")
	if o.get("method") != nil {
		return m, m.method != "" && result == nil && failure == nil && (m.id == nil || idKey(m.id) != "")
	}
	return m, result != nil && !present(failure) || !present(result) && present(failure)
}

// eachMessage takes a batch apart, so that nothing else need know of batches.
func eachMessage(line []byte, handle func([]byte)) {
	batch, ok := parseArray(line)
	if !ok || len(batch) == 0 {
		handle(line)
		return
	}
	for _, raw := range batch {
		handle(raw)
	}
}

// idKey is the same for all spellings of an id, and "" for what is no id.
func idKey(id []byte) string {
	switch {
	case len(id) == 0 || len(id) > maxID:
		return ""
	case isString(id):
		return `"` + unquote(id)
	case len(bytes.Trim(id, "-0123456789")) == 0:
		return string(id) // A float would lose digits.
	}
	if n, ok := number(id); ok {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return ""
}

func failure(id []byte, code int, why string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`+"\n", id, code, quote(why))
}

func textItem(s string) []byte { return fmt.Appendf(nil, `{"type":"text","text":%s}`, quote(s)) }

// A request is one of the client's that waits for its answer.
type request struct {
	id     []byte
	method string
	modern bool            // of revision 2026-07-28 or later
	wants  map[string]bool // for a subscription, the lists whose changes it follows
}

// refusal answers a tool call with a result, since that is what a model and its user get to see.
func (q *request) refusal(code int, why string) []byte {
	if q.method != callTool {
		return failure(q.id, code, why)
	}
	resultType := ""
	if q.modern {
		resultType = `"resultType":"complete",`
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":{%s"content":[%s],"isError":true}}`+"\n", q.id, resultType, textItem(why))
}
