package registry

import (
	"slices"
	"strings"

	"deps.dev/util/semver"
)

// pyVersion is a version as PEP 440 defines it. The library parses and orders
// these, but its constraints differ from pip's on pre- and post-releases.
type pyVersion struct {
	public *semver.Version // without the local part
	base   *semver.Version // epoch and release numbers only
	local  string
	pre    bool // development releases too
	post   bool
	// numbers has the epoch, then the release numbers as they were written.
	numbers []int
}

func parsePyVersion(s string) (v pyVersion, ok bool) {
	s, v.local, _ = strings.Cut(strings.TrimPrefix(strings.ToLower(s), "v"), "+")
	if !validFilePart(s) {
		return v, false
	}
	suffix := strings.TrimLeft(s, "0123456789.!")
	base := strings.TrimSuffix(strings.TrimSuffix(s, suffix), ".")
	var err error
	if v.public, err = semver.PyPI.Parse(s); err != nil {
		return v, false
	}
	if v.base, err = semver.PyPI.Parse(base); err != nil {
		return v, false
	}
	canon := v.public.Canon(false)
	v.post = strings.Contains(canon, "post")
	v.pre = strings.ContainsAny(canon, "abcd") // a, b, rc or dev
	if !strings.Contains(base, "!") {
		v.numbers = []int{0}
	}
	for number := range strings.SplitSeq(strings.Replace(base, "!", ".", 1), ".") {
		v.numbers = append(v.numbers, leadingNumber(number))
	}
	return v, true
}

func (v pyVersion) startsWith(numbers []int) bool {
	padded := append(slices.Clone(v.numbers), make([]int, len(numbers))...)
	return slices.Equal(padded[:len(numbers)], numbers)
}

// specifier is a list of clauses that must all hold, such as ">=1.2,!=1.4.*".
type specifier []clause

type clause struct {
	op       string
	version  pyVersion
	wildcard bool
}

// parseSpecifier reads a bare version as "==" and that version.
func parseSpecifier(s string) (spec specifier, ok bool) {
	for part := range strings.SplitSeq(s, ",") {
		if part = strings.TrimSpace(part); part == "" {
			continue
		}
		version := strings.TrimLeft(part, "<>=!~")
		c := clause{op: strings.TrimSuffix(part, version)}
		if c.op == "" || c.op == "===" {
			c.op = "=="
		}
		version, c.wildcard = strings.CutSuffix(strings.TrimSpace(version), ".*")
		if c.version, ok = parsePyVersion(version); !ok {
			return nil, false
		}
		if !slices.Contains([]string{"==", "!=", "<", "<=", ">", ">=", "~="}, c.op) || c.op == "~=" && len(c.version.numbers) < 3 {
			return nil, false
		}
		spec = append(spec, c)
	}
	return spec, true
}

func (s specifier) allows(v pyVersion) bool {
	return !slices.ContainsFunc(s, func(c clause) bool { return !c.allows(v) })
}

// pins reports whether s asks for one version, which may then be a yanked one.
func (s specifier) pins() bool {
	return slices.ContainsFunc(s, func(c clause) bool { return c.op == "==" && !c.wildcard })
}

// invitesPre reports whether s names a pre-release other than to rule it out.
func (s specifier) invitesPre() bool {
	return slices.ContainsFunc(s, func(c clause) bool { return c.op != "!=" && c.version.pre })
}

func (c clause) allows(v pyVersion) bool {
	order := v.public.Compare(c.version.public)
	sameBase := v.base.Compare(c.version.base) == 0
	switch c.op {
	case "==", "!=":
		equal := order == 0 && (c.version.local == "" || c.version.local == v.local)
		if c.wildcard {
			equal = v.startsWith(c.version.numbers)
		}
		return equal == (c.op == "==")
	case "~=":
		return order >= 0 && v.startsWith(c.version.numbers[:len(c.version.numbers)-1])
	case "<":
		return order < 0 && !(sameBase && v.pre && !c.version.pre)
	case ">":
		return order > 0 && !(sameBase && v.post && !c.version.post)
	case "<=":
		return order <= 0
	}
	return order >= 0
}
