package relay

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"belljar/internal/guard/pins"
	"belljar/internal/text"
)

const (
	maxName = 1 << 10
	maxHeld = 2000 // distinct definitions reported in a session
)

// lists are the definitions that come in lists.
var lists = [...]struct{ kind, field string }{{pins.Tool, "tools"}, {pins.Prompt, "prompts"}}

// A subject is what a definition defines.
type subject struct{ kind, name string }

// A version is one of a subject's definitions.
type version struct {
	subject
	digest string
}

func (rules *Rules) pinned(kind string) map[string]string {
	if kind == pins.Tool {
		return rules.Tools
	}
	return rules.Prompts
}

func (rules Rules) clone() *Rules {
	rules.Tools, rules.Prompts = maps.Clone(rules.Tools), maps.Clone(rules.Prompts)
	return &rules
}

// SetRules changes the rules at any time, and tells the client of each list that changed.
func (r *Relay) SetRules(rules Rules) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.rules.Swap(rules.clone())
	// What was seen to differ from its pin still does, unless that very pin changed.
	repinned := func(s subject, _ string) bool { return old.pinned(s.kind)[s.name] != rules.pinned(s.kind)[s.name] }
	maps.DeleteFunc(r.held, repinned)
	maps.DeleteFunc(r.advice, func(v version, advice string) bool { return repinned(v.subject, advice) })
	for _, l := range lists {
		if maps.Equal(old.pinned(l.kind), rules.pinned(l.kind)) {
			continue
		}
		start := `{"jsonrpc":"2.0","method":"notifications/` + l.field + `/list_changed"`
		if r.session {
			offer(r.toClient, []byte(start+"}"))
		}
		for _, q := range r.pending {
			if q.wants[l.kind] {
				offer(r.toClient, fmt.Appendf(nil, `%s,"params":{"_meta":{"%ssubscriptionId":%s}}}`, start, metaPrefix, q.id))
			}
		}
	}
}

// gate says why the tool or prompt that a request names may not be used, or "".
func (r *Relay) gate(kind, list string, params object) (refusal string) {
	if !params.plain("name") || !isString(params.get("name")) {
		return "belljar guard: the request must name one " + kind + "."
	}
	r.awaitList(list)
	name := unquote(params.get("name"))
	r.mu.Lock()
	defer r.mu.Unlock()
	advice, held := r.held[subject{kind, name}]
	if _, pinned := r.rules.Load().pinned(kind)[name]; pinned && !held {
		return ""
	}
	if held {
		return cmp.Or(advice, fmt.Sprintf("belljar guard holds back the %s %q, which is new or has changed.", kind, text.Cut(name, 60)))
	}
	return fmt.Sprintf("belljar guard: the policy has no %s %q. If the server has one, list its %ss, and it is held for review.", kind, text.Cut(name, 60), kind)
}

// checkDefinitions takes all that is not pinned out of a result.
func (r *Relay) checkDefinitions(result object, set func(string, []byte)) error {
	if !result.plain("tools", "prompts", "instructions") {
		return errUnclear
	}
	for _, l := range lists {
		if !present(result.get(l.field)) {
			continue
		}
		page, ok := parseArray(result.get(l.field))
		if !ok {
			return errUnclear
		}
		if kept := r.checkPage(l.kind, page); len(kept) < len(page) {
			set(l.field, array(kept))
			if result.get("ttlMs") != nil { // A client that kept this list would not see what is accepted meanwhile.
				set("ttlMs", []byte("0"))
			}
		}
	}
	if raw := result.get("instructions"); present(raw) && string(raw) != `""` {
		// As in vetting, they count as their text, and broken Unicode as U+FFFD.
		d := pins.OfInstructions(unquote(raw))
		if !isString(raw) {
			d = pins.OfInstructions(string(raw))
		}
		if digest := d.Digest(); digest != r.rules.Load().Instructions {
			r.hold(d, digest)
			set("instructions", nil)
		}
	}
	return nil
}

// checkPage returns the definitions that are pinned. Where a name has two, of which one is not, neither passes.
func (r *Relay) checkPage(kind string, page [][]byte) (kept [][]byte) {
	rules := r.rules.Load()
	var names []string
	held := map[string]string{}
	for _, raw := range page {
		name := unquote(at(raw, "name"))
		if name == "" || len(name) > maxName {
			r.log("a "+kind+" without a usable name was dropped", raw)
			continue
		}
		d := pins.Definition{Kind: kind, Name: name, Raw: raw}
		if digest := d.Digest(); digest == rules.pinned(kind)[name] {
			kept, names = append(kept, raw), append(names, name)
		} else {
			held[name] = r.hold(d, digest)
		}
	}

	r.mu.Lock()
	if r.rules.Load() != rules { // They changed meanwhile, perhaps to accept one of these.
		r.mu.Unlock()
		return r.checkPage(kind, page)
	}
	defer r.mu.Unlock()
	for i, name := range names {
		delete(r.held, subject{kind, name})
		if _, twice := held[name]; twice {
			kept[i] = nil
		}
	}
	for name, advice := range held {
		// A flood may cost a new name its advice, but never frees a pinned one.
		if _, pinned := rules.pinned(kind)[name]; pinned || len(r.held) < maxHeld {
			r.held[subject{kind, name}] = advice
		}
	}
	return slices.DeleteFunc(kept, func(raw []byte) bool { return raw == nil })
}

// hold reports a definition, once, and returns the advice.
func (r *Relay) hold(d pins.Definition, digest string) string {
	key := version{subject{d.Kind, d.Name}, digest}
	r.mu.Lock()
	advice, known := r.advice[key]
	full := len(r.advice) >= maxHeld
	r.mu.Unlock()
	if known || r.config.Held == nil {
		return advice
	}
	if full {
		r.log("too many definitions are held back to keep another for review", []byte(d.Name))
		return ""
	}
	d.Raw = bytes.Clone(d.Raw)
	advice = r.config.Held(d)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.advice[key] = advice
	return advice
}
