package risk

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// fromWords reads the name, the description and the parameters' names.
func fromWords(t Tool) reading {
	name := split(t.Name)
	sentences := sentencesOf(t.Description)
	var opening []string
	if len(sentences) > 0 {
		opening = sentences[0]
	}
	described := fromSentence(opening)
	named, nounOnly := fromName(name, described)
	if nounOnly && described.level == read {
		// `release_notes` with "Returns the notes" names a thing; `link_service` may still act.
		if named.doubtful = true; len(name) > 1 && namesThing(name[len(name)-1]) {
			named = reading{}
		}
		named.level = min(named.level, write)
	}
	if len(name) > 2 && named.level == write && described.level == read && verbs()[name[len(name)-1]].level == read {
		named.doubtful = true // the first word may be a vendor's: `pay_tab_list`
	}
	if named.level == read && !nounOnly && described.doubtful {
		described = reading{} // `get_report`, "Generates a report"
	}
	if nounOnly && described.level == unknown && named.level >= write {
		named.doubtful = true
	}
	said := worse(named, described)
	for _, sentence := range sentences {
		// A later "Permanently deletes it" counts. An imperative there is advice to the agent.
		if at := leadingVerb(sentence); at >= 0 && base(sentence[at]) != sentence[at] {
			if v := verbs()[base(sentence[at])]; v.level == destructive && !v.noun && said.level != read {
				said = worse(said, reading{destructive, fmt.Sprintf("its description says %q", sentence[at]), true})
			}
		}
	}
	if said.level == write && slices.ContainsFunc(name, isIn(overwriters)) && slices.ContainsFunc(name, isIn(files)) {
		said = reading{destructive, "it can overwrite files", false}
	}
	return worse(said, runsAnything(t, name, opening, named))
}

func namesThing(word string) bool { return verbs()[word].level == read || strings.HasSuffix(word, "s") }

func isIn(list string) func(string) bool { return func(word string) bool { return in(list, word) } }

// fromName takes the first word that is surely a verb, and any joined to it by "and" or "or". Words before it are a
// vendor or a noun, and words after it are its object. Failing that, it takes the last word that may be a verb.
func fromName(name []string, described reading) (r reading, nounOnly bool) {
	said := func(word string) reading {
		v := verbs()[word]
		return reading{v.level, fmt.Sprintf("its name says %q", word), v.doubtful}
	}
	for i, word := range name {
		v, ok := verbs()[word]
		if !ok || v.noun {
			continue
		}
		r = said(word)
		for j, other := range name {
			// "clear_list" clears, and "list_delete" deletes; "release_list" and "get_release" read.
			o := verbs()[other]
			joined := j > i && in(joiners, name[j-1]) || j < i && in(joiners, name[j+1])
			if joined || j < i && o.level == destructive && described.level != read || j == len(name)-1 && !o.noun && !o.doubtful && (i > 0 || word == "list") {
				r = worse(r, said(other))
			}
		}
		return r, false
	}
	for _, word := range name {
		r = worse(r, said(word))
	}
	// "status" says that a tool reads only if it begins or ends the name, and nothing in it runs.
	if r.level == read && (slices.ContainsFunc(name, isIn(runners)) || verbs()[name[len(name)-1]].level != read && verbs()[name[0]].level != read) {
		return reading{}, true
	}
	return r, true
}

// fromSentence takes the leading verb, and those listed with it: "Create, update or delete a page".
func fromSentence(words []string) (r reading) {
	at := leadingVerb(words)
	if at < 0 {
		return r
	}
	chained := true
	for i := at; i < len(words); i++ {
		if words[i] == "," || in(joiners, words[i]) {
			continue
		}
		v, ok := verbs()[base(words[i])]
		if chained = chained && ok && (i == at || words[i-1] == "," || in(joiners, words[i-1])); !chained && (!ok || v.noun || !in(joiners, words[i-1]) || (base(words[i]) == words[i]) != (base(words[at]) == words[at])) {
			continue
		}
		// Away from the leading verb, or before another noun, the word may be part of an object.
		unsure := v.doubtful || !chained || v.noun && i+1 < len(words) && !in(" a an the all , and or ", words[i+1]) && base(words[i]) == words[i]
		r = worse(r, reading{v.level, fmt.Sprintf("its description says %q", words[i]), unsure && v.level != read})
	}
	return r
}

func leadingVerb(words []string) int {
	for i, word := range words {
		if _, ok := verbs()[base(word)]; ok || in(runners, base(word)) {
			return i
		}
		if !in(openers, word) && !strings.HasSuffix(word, "ly") && word != "," {
			break
		}
	}
	return -1
}

// runsAnything finds tools that run a command, code or SQL of the caller's choosing.
func runsAnything(t Tool, name, opening []string, named reading) reading {
	var object []string
	if at := leadingVerb(opening); at >= 0 && in(runners, base(opening[at])) {
		object = opening[at+1 : min(len(opening), at+6)]
	}
	if at := slices.IndexFunc(name, isIn(runners)); at >= 0 && named.level != read {
		object = slices.Concat(object, name)
	}
	runs := len(object) > 0
	takes := func(list string) bool {
		return slices.ContainsFunc(t.Parameters, func(p string) bool { return in(list, strings.ToLower(p)) })
	}
	anything := slices.ContainsFunc(object, isIn(programs)) || runs && takes(programs) ||
		named.level == unknown && (takes(" command cmd script ") || len(name) > 0 && in(interpreters, name[len(name)-1]))
	query := slices.ContainsFunc(object, isIn(queries)) || takes(" sql cypher ") && (runs || named.level == unknown || slices.Contains(name, "query")) ||
		slices.Contains(name, "query") && slices.ContainsFunc(slices.Concat(name, opening), isIn(queries)) && !slices.ContainsFunc(name, isIn(" get list explain validate create save "))
	restricted := saysReadOnly(name, t.Description)
	switch {
	case query && restricted:
		return reading{level: read, why: "it runs only queries that read"}
	case query:
		return reading{destructive, "it runs any query that it is given", true}
	case anything:
		return reading{destructive, "it runs any command or code that it is given", restricted}
	case runs && named.level != read:
		return reading{write, "it runs something", true}
	}
	return reading{}
}

func saysReadOnly(name []string, description string) bool {
	text := " " + strings.Join(slices.Concat(name, split(description)), " ") + " "
	has := func(phrase string) bool { return strings.Contains(text, " "+phrase+" ") }
	return slices.ContainsFunc([]string{"read only", "readonly", "select query", "select queries", "only select", "select only", "read query"}, has) &&
		!slices.ContainsFunc([]string{"not read only", "unless read only", "read only mode", "or write", "and write"}, has)
}

// split cuts a name in any case style into lower-case words.
func split(name string) (words []string) {
	for field := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		runes, start := []rune(field), 0
		for i := 1; i < len(runes); i++ {
			if unicode.IsUpper(runes[i]) && (unicode.IsLower(runes[i-1]) || i+2 < len(runes) && unicode.IsLower(runes[i+1])) {
				words, start = append(words, strings.ToLower(string(runes[start:i]))), i
			}
		}
		words = append(words, strings.ToLower(string(runes[start:])))
	}
	return words
}

// sentencesOf returns the words and commas of each sentence, after any label such as "[beta]".
func sentencesOf(description string) (sentences [][]string) {
	description = strings.TrimSpace(description)
	if _, rest, ok := strings.Cut(description, "]"); ok && description[0] == '[' {
		description = rest
	}
	parted := strings.NewReplacer(". ", "\n", ",", " , ", "/", " , ").Replace(strings.ToLower(description))
	for line := range strings.Lines(parted) {
		if words := strings.FieldsFunc(line, func(r rune) bool { return !unicode.IsLetter(r) && r != ',' && r != '_' && r != '-' }); len(words) > 0 {
			sentences = append(sentences, words)
		}
	}
	return sentences
}
