package policy

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"belljar/internal/sandbox"
)

// A shape is how a section's value is laid out.
type shape int

const (
	single  shape = iota // on the key's line
	list                 // a line for each item
	named                // a line for each name, in an order that is kept
	indexed              // a line for each name, in any order
)

// An item is one member of a section, as read. name is nil in a list.
type item struct{ name, value *yaml.Node }

// An entry is one member of a section, as written, less its indent.
type entry struct {
	// id stays the same when the entry is changed rather than replaced.
	id, text, note string
}

// A section is a key at the top of the file. The parser, the formatter and the editor all work from these.
type section struct {
	key   string
	shape shape
	// about is the comment above it, which starts a paragraph.
	about string
	// always prints the key even with no entries, to show where they go.
	always bool
	read   func(*Policy, item) error
	write  func(*Policy) []entry
}

func sections() []section {
	return []section{
		word("target", func(p *Policy) *string { return &p.Target }),
		word("release", func(p *Policy) *string { return &p.Release }),
		word("digest", func(p *Policy) *string { return &p.Digest }),
		word("program", func(p *Policy) *string { return &p.Program }),
		words("command", func(p *Policy) *[]string { return &p.Command }),
		words("arguments", func(p *Policy) *[]string { return &p.Arguments }),
		each(section{key: "hosts", always: true, about: `What it may reach, like api.example.com, "*.example.com" or GET example.com:8443.`},
			func(p *Policy) *[]Host { return &p.Hosts }, readHost, hostEntry),
		{key: "credentials", shape: named, about: "It holds placeholders for these. Only the hosts named beside each get the real value.",
			read: func(p *Policy, it item) error {
				c, err := readCredential(it)
				p.Credentials = append(p.Credentials, c)
				return err
			},
			write: func(p *Policy) []entry { return entries(p.Credentials, credentialEntry) }},
		each(section{key: "variables", about: "Your variables that it sees as they are."},
			func(p *Policy) *[]string { return &p.Variables }, variableName, plainEntry),
		each(section{key: "folders", always: true, about: "Your folders that it sees, like ~/notes or {path: ~/notes, write: true}."},
			func(p *Policy) *[]Folder { return &p.Folders }, readFolder, folderEntry),
		each(section{key: "keep", about: "Files that it writes beside its code, which last between runs."},
			func(p *Policy) *[]string { return &p.Keep }, guestPath, plainEntry),
		each(section{key: "admit", about: "Private addresses that its hosts may resolve to."},
			func(p *Policy) *[]netip.Prefix { return &p.Admit }, readRange, func(r netip.Prefix) entry { return plainEntry(r.String()) }),
		{key: "proxy", about: "Every connection goes through this proxy.", read: readProxy, write: func(p *Policy) []entry { return optional(p.Proxy) }},
		{key: "memory", about: "The most memory that it may use.", read: readMemory, write: memoryEntry},
		toggle("sampling", "Whether it may ask your client for a model's reply, for your input, and for the project's folders.", func(p *Policy) *bool { return &p.Sampling }),
		toggle("elicitation", "", func(p *Policy) *bool { return &p.Elicitation }),
		toggle("roots", "", func(p *Policy) *bool { return &p.Roots }),
		digests("tools", "What was vetted. A definition that is new or differs is held back.", func(p *Policy) *map[string]string { return &p.Tools }),
		digests("prompts", "", func(p *Policy) *map[string]string { return &p.Prompts }),
		word("instructions", func(p *Policy) *string { return &p.Instructions }),
		lockSection(),
	}
}

func entries[T any](values []T, write func(T) entry) (all []entry) {
	for _, value := range values {
		all = append(all, write(value))
	}
	return all
}

func plainEntry(s string) entry { return entry{id: s, text: "- " + quote(s)} }

func optional(s string) []entry {
	if s == "" {
		return nil
	}
	return []entry{{text: quote(s)}}
}

func word(key string, field func(*Policy) *string) section {
	return section{key: key,
		read:  func(p *Policy, it item) (err error) { *field(p), err = scalar(it.value); return err },
		write: func(p *Policy) []entry { return optional(*field(p)) }}
}

func words(key string, field func(*Policy) *[]string) section {
	return section{key: key,
		read: func(p *Policy, it item) (err error) {
			if it.value.Kind != yaml.SequenceNode {
				return mistake(it.value, "`%s` takes a list of words, like [node, server.js]", key)
			}
			*field(p), err = scalars(it.value)
			return err
		},
		write: func(p *Policy) []entry {
			if len(*field(p)) == 0 {
				return nil
			}
			return []entry{{text: flow(*field(p)...)}}
		}}
}

func toggle(key, about string, field func(*Policy) *bool) section {
	return section{key: key, about: about,
		read:  func(p *Policy, it item) (err error) { *field(p), err = boolean(it.value); return err },
		write: func(p *Policy) []entry { return []entry{{text: strconv.FormatBool(*field(p))}} }}
}

func each[T any](s section, field func(*Policy) *[]T, read func(*yaml.Node) (T, error), write func(T) entry) section {
	s.shape = list
	s.read = func(p *Policy, it item) error {
		value, err := read(it.value)
		*field(p) = append(*field(p), value)
		return err
	}
	s.write = func(p *Policy) []entry { return entries(*field(p), write) }
	return s
}

func digests(key, about string, field func(*Policy) *map[string]string) section {
	return section{key: key, about: about, shape: indexed,
		read: func(p *Policy, it item) error {
			name, err := scalar(it.name)
			if err != nil {
				return err
			}
			if *field(p) == nil {
				*field(p) = map[string]string{}
			}
			(*field(p))[name], err = scalar(it.value)
			return err
		},
		write: func(p *Policy) []entry {
			return entries(slices.Sorted(maps.Keys(*field(p))), func(name string) entry {
				return entry{id: name, text: pair(name, quote((*field(p))[name]))}
			})
		}}
}

func readMemory(p *Policy, it item) error {
	size, err := scalar(it.value)
	if err != nil {
		return err
	}
	if p.Memory, err = sandbox.ParseMemory(size); err != nil {
		return mistake(it.value, "%w", err)
	}
	return nil
}

func memoryEntry(p *Policy) []entry {
	switch {
	case p.Memory == 0:
		return nil
	case p.Memory%(1<<30) == 0:
		return []entry{{text: fmt.Sprint(p.Memory>>30, "G")}}
	case p.Memory%(1<<20) == 0:
		return []entry{{text: fmt.Sprint(p.Memory>>20, "M")}}
	}
	return []entry{{text: fmt.Sprint(p.Memory)}}
}
