package relay

import (
	"bytes"
	"errors"
	"strings"

	"belljar/internal/bell"
	"belljar/internal/text"
)

var errUnclear = errors.New("clients could read it in more than one way")

func (r *Relay) fromServer(raw []byte) {
	m, ok := parseMessage(raw)
	if !ok {
		r.log("the server wrote what is not a plain JSON-RPC message", raw)
		r.serverLost(outlineOf(raw), "it is not valid JSON-RPC, or could be read in more than one way")
		return
	}
	bell.Ring(r.progress)
	if m.method != "" {
		r.serverRequest(m)
		return
	}
	q := r.take(m.id)
	if q == nil {
		r.log("the server answered a request that is not pending", raw)
		return
	}
	r.deliver(q, r.answer(q, m))
}

func (r *Relay) deliver(q *request, answer []byte) {
	r.tell(answer)
	if q.method == "initialize" {
		r.mu.Lock()
		r.session = true
		r.mu.Unlock()
	}
	if q.method == callTool && r.config.Answered != nil {
		r.config.Answered()
	}
	r.settle(q)
}

// serverRequest handles notifications too.
func (r *Relay) serverRequest(m message) {
	err := r.checkMethod(m.method)
	if err == nil && strings.Contains(fold(m.method), "tasks") {
		_, err = r.checkResult(m.get("params"), true, 0) // News of a task holds all that tasks/get would.
	}
	switch {
	case err != nil && m.id == nil:
		r.log("a notification was dropped", []byte(err.Error()))
		return
	case err != nil:
		offer(r.toServer, failure(m.id, methodNotFound, err.Error()))
		return
	case m.id != nil:
		if refusal := r.ask(m.id); refusal != "" {
			offer(r.toServer, failure(m.id, internalError, refusal))
			return
		}
	case m.method == cancelled:
		if id := at(m.get("params"), "requestId"); !r.unask(id) {
			r.endSubscription(id)
		}
	}
	r.tell(m.raw)
}

// answer returns what the client gets of the server's answer to q.
func (r *Relay) answer(q *request, m message) []byte {
	field := "result"
	var edited []byte
	var err error
	if body := m.get("error"); present(body) {
		field = "error"
		edited, err = r.checkError(body)
	} else {
		edited, err = r.checkResult(m.get(field), q.method != callTool, 0)
	}
	if errors.Is(err, errUnclear) {
		r.log("an answer was dropped, as "+err.Error(), m.raw)
		return r.lastWord(q, "belljar guard dropped the server's answer: "+err.Error()+".")
	} else if err != nil {
		return q.refusal(internalError, err.Error())
	}
	if edited != nil {
		m.object, m.raw = m.with(field, edited), nil
	}
	if noted := r.noteBlocked(q, field, m.get(field)); noted != nil {
		m.object, m.raw = m.with(field, noted), nil
	}
	if !bytes.Equal(m.id, q.id) {
		m.object, m.raw = m.with("id", q.id), nil
	}
	if m.raw == nil {
		return m.bytes()
	}
	return m.raw
}

// maxUnsaid bounds what waits for the end of a call that takes several requests.
const maxUnsaid = 8 << 10

// blocked returns what the network has refused, and the client has not been told.
func (r *Relay) blocked() string {
	if r.config.Blocked == nil {
		return ""
	}
	news := strings.Join(r.config.Blocked(), "\n")
	r.mu.Lock()
	defer r.mu.Unlock()
	all := strings.TrimSpace(r.unsaid + "\n" + news)
	r.unsaid = ""
	return all
}

// noteBlocked adds what the network refused to a tool call that failed. It returns nil if nothing was.
func (r *Relay) noteBlocked(q *request, field string, body []byte) []byte {
	if q.method == "tasks/get" {
		task, _ := parseObject(body)
		for _, field := range []string{"result", "error"} {
			if noted := r.noteBlocked(&request{method: callTool}, field, task.get(field)); noted != nil {
				return task.with(field, noted).bytes()
			}
		}
	}
	if q.method != callTool && q.method != "tasks/result" || !isObject(body) {
		return nil
	}
	note := r.blocked()
	if note == "" {
		return nil
	}
	o, _ := parseObject(body)
	if field == "error" {
		return addToMessage(o, note)
	}
	items, ok := parseArray(o.get("content"))
	interim := o.get("task") != nil || o.get("taskId") != nil || o.get("inputRequests") != nil || o.get("requestState") != nil
	if !ok && (interim || present(o.get("content"))) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unsaid = text.Cut(note, maxUnsaid)
		return nil
	}
	if string(o.get("isError")) != "true" {
		return nil // The tool managed without, and its answer stays its own.
	}
	return o.with("content", array(append(items, textItem(note)))).bytes()
}

func addToMessage(failure object, note string) []byte {
	return failure.with("message", quote(strings.TrimSpace(unquote(failure.get("message"))+"\n"+note))).bytes()
}

// lastWord is the error for a request whose answer will not come. A refusal by the network may be why.
func (r *Relay) lastWord(q *request, why string) []byte {
	if q.method == callTool {
		why = strings.TrimSpace(why + "\n" + r.blocked())
	}
	return failure(q.id, internalError, why)
}

func (r *Relay) serverTooLong(o object) {
	r.log("a message of the server's was dropped, as "+r.tooLarge(), nil)
	if o.get("id") != nil || o.get("method") != nil {
		r.serverLost(o, r.tooLarge())
		return
	}
	for _, q := range r.takeAll() { // It may have been the answer to any of them.
		r.deliver(q, r.lastWord(q, "belljar guard dropped a message of the server's: "+r.tooLarge()+"."))
	}
}

// serverLost tells whoever waits on a message of the server's that it was dropped.
func (r *Relay) serverLost(o object, why string) {
	id, why := o.get("id"), "belljar guard dropped the server's message: "+why+"."
	switch {
	case idKey(id) == "":
	case o.resembles("result") || o.resembles("error"):
		if q := r.take(id); q != nil {
			r.deliver(q, r.lastWord(q, why))
		}
	case o.get("method") != nil:
		offer(r.toServer, failure(id, invalidRequest, why))
	}
}
