package mcpwire

import (
	"bytes"
	"iter"
	"strconv"
)

// message is a JSON-RPC message from the server, or noise.
type message struct {
	raw                 value
	id, result, failure value
	method              string
	noise               bool // raw is not JSON-RPC, and nothing else is set
	truncated           bool // raw is only the start
	status              int  // of the HTTP response that this stands in for, if any
}

func (m message) isReply() bool { return !m.noise && m.method == "" }

// repliesTo also accepts an id that the server turned into a string.
func (m message) repliesTo(id int64) bool {
	got, err := strconv.ParseFloat(m.id.text(), 64)
	return m.isReply() && err == nil && got == float64(id)
}

// parseMessage returns noise for JSON that is not JSON-RPC, such as a log record.
func parseMessage(raw value, truncated bool) message {
	m := message{raw: raw, truncated: truncated}
	var versioned bool
	var method value
	for name, member := range raw.members() {
		switch string(name) {
		case "jsonrpc":
			versioned = true
		case "id":
			m.id = member
		case "method":
			method = member
		case "result":
			m.result = member
		case "error":
			m.failure = member
		}
	}
	if !m.failure.present() {
		m.failure = nil
	}
	// Some servers write the result first, so a truncated reply may have no id yet.
	if (m.result != nil || m.failure != nil) && (versioned || m.id != nil || truncated) {
		return m
	}
	if m.method = method.text(); m.method != "" && versioned {
		return m
	}
	return message{raw: raw, noise: true}
}

// maxFalseStarts keeps the search for messages within a frame linear.
const maxFalseStarts = 16

// parseFrame yields the messages in a line, event or body, and the noise around
// them: a banner that lacks its newline shares a line with the next message.
func parseFrame(frame []byte, truncated bool) iter.Seq[message] {
	return func(yield func(message) bool) {
		yieldNoise := func(b []byte) bool {
			b = bytes.TrimSpace(b)
			return len(b) == 0 || yield(message{raw: b, noise: true})
		}
		done := 0 // all before it has been yielded
		for at, falseStarts := 0, 0; falseStarts < maxFalseStarts; {
			skip := nextOpening(frame[at:])
			if skip < 0 {
				break
			}
			at += skip
			end := at + valueLen(frame[at:])
			candidate := value(frame[at:end:end])
			cut := truncated && end == len(frame)
			if !cut && !candidate.valid() {
				at++
				falseStarts++
				continue
			}
			for m := range unbatch(candidate, cut) {
				if !yieldNoise(frame[min(done, at):at]) || !yield(m) {
					return
				}
				done = end
			}
			at = end
		}
		yieldNoise(frame[done:])
	}
}

// nextOpening finds `{"` or `[{`, which few banners hold.
func nextOpening(b []byte) int {
	for i, c := range b {
		if c != '{' && c != '[' {
			continue
		}
		next := value(bytes.TrimLeft(b[i+1:], " \t\r\n"))
		if c == '{' && next.startsWith('"') || c == '[' && next.startsWith('{') {
			return i
		}
	}
	return -1
}

func unbatch(v value, truncated bool) iter.Seq[message] {
	return func(yield func(message) bool) {
		if m := parseMessage(v, truncated); !m.noise {
			yield(m)
			return
		}
		for element := range v.elements() {
			if m := parseMessage(element, truncated && !element.valid()); !m.noise && !yield(m) {
				return
			}
		}
	}
}
