package relay

import (
	"bytes"
	"fmt"
	"slices"

	"belljar/internal/guard/pins"
)

func (r *Relay) fromClient(raw []byte) {
	m, ok := parseMessage(raw)
	switch {
	case !ok:
		r.log("the client sent what is not a JSON-RPC message", raw)
		r.clientLost(outlineOf(raw), "it is not valid JSON-RPC")
	case m.method == "":
		r.unask(m.id)
		_ = r.server.write(raw) // Its end shows in its output.
	default:
		r.clientRequest(m)
	}
}

// clientRequest handles notifications too.
func (r *Relay) clientRequest(m message) {
	params, _ := parseObject(m.get("params"))
	meta, _ := parseObject(params.get("_meta"))
	q := &request{id: bytes.Clone(m.id), method: m.method, modern: meta.get(metaPrefix+"protocolVersion") != nil}
	refusal := ""
	switch m.method {
	case callTool:
		refusal = r.gate(pins.Tool, "tools/list", params)
		if r.count(callTool) == 0 && params.get("inputResponses") == nil && params.get("requestState") == nil {
			r.blocked() // What was refused before is not this call's doing.
		}
	case "prompts/get":
		refusal = r.gate(pins.Prompt, "prompts/list", params)
	case "initialize":
		m.raw = r.announce(m.raw, params.get("capabilities"), "params", "capabilities")
	case listen:
		q.wants = map[string]bool{}
		for _, l := range lists {
			q.wants[l.kind] = string(at(params.get("notifications"), l.field+"ListChanged")) == "true"
		}
	case cancelled:
		if old := r.forget(params.get("requestId")); old != nil {
			r.settle(old)
		}
	case "notifications/roots/list_changed":
		if !r.rules.Load().Roots {
			return
		}
	}
	const capabilities = metaPrefix + "clientCapabilities"
	m.raw = r.announce(m.raw, meta.get(capabilities), "params", "_meta", capabilities)

	if m.id == nil {
		if refusal == "" {
			_ = r.server.write(m.raw) // Nobody waits for it.
		}
		return
	}
	if refusal != "" {
		r.reply(q.refusal(invalidParams, refusal))
	} else if refusal = r.admit(q); refusal != "" {
		r.reply(failure(q.id, invalidRequest, refusal))
	} else if r.server.write(m.raw) != nil && r.forget(q.id) != nil {
		r.reply(failure(q.id, internalError, "belljar guard: the server has ended, or closed its input."))
		r.settle(q)
	}
}

// announce takes what the rules do not allow out of the capabilities that a message has at a path.
func (r *Relay) announce(raw, capabilities []byte, path ...string) []byte {
	if capabilities == nil {
		return raw
	}
	rules := r.rules.Load()
	for _, feature := range features {
		if rules.allows(feature) || !bytes.Contains(capabilities, []byte(feature)) {
			continue
		}
		for _, where := range [][]string{{feature}, {"tasks", "requests", feature}} {
			if less := without(raw, slices.Concat(path, where)...); less != nil {
				raw = less
			}
		}
	}
	return raw
}

func (r *Relay) clientTooLong(o object) {
	r.log("the client sent a message that is too large", nil)
	r.clientLost(o, r.tooLarge())
}

func (r *Relay) tooLarge() string { return fmt.Sprintf("it is larger than %d MiB", r.limit>>20) }

// clientLost tells whoever waits on a message of the client's that it was dropped.
func (r *Relay) clientLost(o object, why string) {
	id, why := o.get("id"), "belljar guard dropped the client's message: "+why+"."
	switch {
	case idKey(id) == "":
		r.reply(failure([]byte("null"), parseError, why))
	case o.get("method") == nil && r.unask(id):
		offer(r.toServer, failure(id, internalError, why))
	default:
		r.reply(failure(id, invalidRequest, why))
	}
}
