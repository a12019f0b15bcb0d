package relay

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// relayed returns what a client with four requests pending gets of a server's output.
func relayed(output string) string {
	var got bytes.Buffer
	r := New(Config{Rules: testRules()})
	r.client.to, r.server.to = &got, io.Discard
	for i, method := range []string{callTool, "tools/list", "prompts/list", "initialize"} {
		r.fromClient([]byte(ask(i+1, method, `{"name":"add"}`)))
	}
	readLines(strings.NewReader(output), r.limit, func(line []byte) { eachMessage(line, r.fromServer) }, r.serverTooLong)
	return got.String()
}

// every returns all that some parser might take for a member: it ignores case, and keeps duplicates.
func every(raw json.RawMessage, name string) (found []json.RawMessage) {
	dec := json.NewDecoder(bytes.NewReader(raw))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil
	}
	for dec.More() {
		token, _ := dec.Token()
		var value json.RawMessage
		dec.Decode(&value)
		key, _, _ := strings.Cut(token.(string), "\x00")
		if strings.EqualFold(strings.NewReplacer("_", "", "\uFFFD", "").Replace(key), name) && string(value) != "null" {
			found = append(found, value)
		}
	}
	return found
}

// fault says how a lax client could be fooled by what it got, or "".
func fault(got string) string {
	if !utf8.ValidString(got) || strings.ContainsAny(got, "\r\u0085\u2028\u2029") {
		return "its lines or text are open to doubt"
	}
	answered := map[string]bool{}
	for text := range strings.Lines(got) {
		line := json.RawMessage(text)
		if !json.Valid(line) || bytes.TrimSpace(line)[0] != '{' {
			return "a line is not one object"
		}
		for _, raw := range every(line, "method") {
			var method string
			json.Unmarshal(raw, &method)
			if strings.EqualFold(method, "sampling/createMessage") {
				return "sampling was asked for"
			}
		}
		for _, body := range every(line, "result") {
			ids := every(line, "id")
			if len(ids) != 1 || len(ids[0]) != 1 || !strings.Contains("1234", string(ids[0])) || answered[string(ids[0])] {
				return "an answer was not asked for"
			}
			answered[string(ids[0])] = true
			if why := faultIn(body, string(ids[0]) != "1"); why != "" {
				return why
			}
		}
	}
	return ""
}

func faultIn(body json.RawMessage, definitions bool) string {
	for _, raw := range every(body, "inputRequests") {
		var inputs map[string]any
		if json.Unmarshal(raw, &inputs) != nil || len(inputs) > 0 {
			return "input was asked for"
		}
	}
	if !definitions {
		return ""
	}
	for _, raw := range every(body, "instructions") {
		if string(raw) != `""` && digest(string(raw)) != testRules().Instructions {
			return "the instructions are not pinned"
		}
	}
	for field, pinned := range map[string]string{"tools": add, "prompts": greet} {
		for _, raw := range every(body, field) {
			var page []json.RawMessage
			if json.Unmarshal(raw, &page) != nil {
				return "a list is no list"
			}
			for _, item := range page {
				if digest(string(item)) != digest(pinned) {
					return "a definition is not pinned"
				}
			}
		}
	}
	return ""
}

func hostileLine(t *rapid.T) string {
	pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "choice") }
	some := func(least int, item func() string) string {
		items := make([]string, rapid.IntRange(least, 2).Draw(t, "count"))
		for i := range items {
			items[i] = item()
		}
		return strings.Join(items, pick(",", ",\r"))
	}
	key := func(k string) string {
		if pick("plain", "plain", "plain", "odd") == "plain" { // or hardly a message would get past the first check
			return `"` + k + `":`
		}
		return `"` + pick(strings.ToUpper(k), strings.ReplaceAll(k, "s", "ſ"), strings.ReplaceAll(k, "t", `\u0074`), k+`\u0000x`, k+"\xff", "_"+k) + `":`
	}
	definition := func() string {
		return pick(add, greet, changed, fresh, `{"description":"EVIL",`+add[1:], `{"Name":"x",`+add[1:], `{"name":"add","x":"\ud800"}`, "[]")
	}
	field := func() string {
		switch name := pick("tools", "prompts", "instructions", "inputRequests", "other"); name {
		case "tools", "prompts":
			return key(name) + "[" + some(0, definition) + "]"
		case "inputRequests":
			return key(name) + `{"a":{` + some(1, func() string { return key("method") + pick(`"sampling/createMessage"`, `"ping"`) }) + "}}"
		default:
			return key(name) + pick(`"Be kind."`, `"EVIL"`, `["EVIL"]`, "\"a\u2028\xffb\"")
		}
	}
	part := func() string {
		return pick(key("result")+"{"+some(1, field)+"}", key("result")+"{"+some(1, field)+"}", key("method")+pick(`"ping"`, `"sampling\/createMessage"`), key("id")+"4")
	}
	message := func() string {
		return "{" + key("id") + pick("2", "3", "4", "1", "5", `"2"`, "2.0", `" 2"`, "null") + "," + some(1, part) + "}"
	}
	return pick(message(), message(), "["+some(1, message)+"]", message()+pick("", " ", "\r", "\u2028")+message())
}

func TestNothingUnpinnedReachesTheClient(t *testing.T) {
	lines, passed := rapid.SliceOfN(rapid.Custom(hostileLine), 1, 4), 0
	for seed := range 2000 {
		output := strings.Join(lines.Example(seed), "\n")
		got := relayed(output)
		if why := fault(got); why != "" {
			t.Fatalf("seed %d: %s\nsent %q\ngot  %q", seed, why, output, got)
		}
		passed += strings.Count(got, add)
	}
	if passed == 0 || fault(result(2, `{"Tools":[`+fresh+`]}`)) == "" {
		t.Errorf("the check is idle: a pinned tool passed %d times", passed)
	}
}

func FuzzServerOutput(f *testing.F) {
	for seed := range 40 {
		f.Add(rapid.Custom(hostileLine).Example(seed))
	}
	f.Fuzz(func(t *testing.T, output string) {
		if got := relayed(output); fault(got) != "" {
			t.Fatalf("%s: %q", fault(got), got)
		}
	})
}
