package synth

import (
	"strings"
	"unicode"
)

const (
	maxReadme   = 512 << 10
	maxMentions = 50
	maxGap      = 1500 // from a mention of the tool to its example
	maxLiteral  = 8 << 10
)

const (
	// argumentKeys hold the arguments in an example of a whole request.
	argumentKeys vocabulary = "arguments args parameters params input"
	toolKeys     vocabulary = "name tool tool_name toolName"
)

// readmeExamples returns the objects of arguments that a README shows for a tool.
func readmeExamples(readme, name string, properties map[string]bool) []any {
	if name == "" || len(name) > maxName || len(properties) == 0 {
		return nil
	}
	readme = clip(readme, maxReadme)
	var examples []any
	for from, mentions := 0, 0; mentions < maxMentions && len(examples) < maxExamples; {
		i := strings.Index(readme[from:], name)
		if i < 0 {
			break
		}
		before, after := readme[:from+i], readme[from+i+len(name):]
		from += i + len(name)
		if !isMention(before, name, after) {
			continue
		}
		mentions++
		if example := argumentsIn(literalAfter(after, name), name, properties); example != nil && !includes(examples, example) {
			examples = append(examples, example)
		}
	}
	return examples
}

func isNameRune(r rune) bool {
	return r == '_' || r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r)
}

// isMention tells the name of a tool from a part of a longer name, and from a plain word in a sentence.
func isMention(before, name, after string) bool {
	if before != "" && isNameRune(rune(before[len(before)-1])) || after != "" && isNameRune(rune(after[0])) {
		return false
	}
	near := before[max(len(before)-80, 0):]
	line := near[strings.LastIndexByte(near, '\n')+1:]
	return strings.ContainsAny(name, "_-") || strings.HasPrefix(line, "#") || after != "" && strings.ContainsAny(after[:1], "`\"'*(")
}

// literalAfter returns the first literal after a mention, if it is still about that tool.
func literalAfter(text, name string) any {
	if call, ok := strings.CutPrefix(text, "("); ok && !strings.HasPrefix(strings.TrimSpace(clip(call, 80)), "{") {
		return parseLiteral(clip(text, maxLiteral))
	}
	gap, _, found := strings.Cut(clip(text, maxGap), "{")
	if !found {
		return nil
	}
	for _, line := range strings.Split(gap, "\n")[1:] {
		if strings.HasPrefix(line, "#") && !splitWords(line).first(2).any("example usage parameter argument input request") {
			return nil
		}
	}
	// "other_tool({" and `"name": "other_tool", "arguments": {` belong to another tool.
	last := gap[strings.LastIndexByte(gap, '\n')+1:]
	callee, isCall := strings.CutSuffix(strings.TrimSpace(last), "(")
	if isCall && callee != "" && !strings.HasSuffix(callee, name) && !splitWords(callee).any("call invoke") {
		return nil
	}
	return parseLiteral(clip(text[len(gap):], maxLiteral))
}

// argumentsIn unwraps a request, and returns nil unless all its names are the tool's.
func argumentsIn(v any, name string, properties map[string]bool) map[string]any {
	object, keys := table(v)
	for _, key := range keys {
		if inner, ok := object[key].(map[string]any); ok && argumentKeys.has(key) && !properties[key] {
			for _, key := range keys {
				if other, ok := object[key].(string); ok && toolKeys.has(key) && other != name {
					return nil
				}
			}
			return argumentsIn(inner, name, properties)
		}
	}
	for _, key := range keys {
		if !properties[key] {
			return nil
		}
	}
	if len(keys) == 0 {
		return nil
	}
	return object
}
