package osv

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"slices"
	"strings"

	"deps.dev/util/semver"
)

const maxRecordBytes = 32 << 20

// A record is an entry in OSV's schema, less what we do not read.
type record struct {
	ID        string     `json:"id"`
	Withdrawn string     `json:"withdrawn"`
	Aliases   []string   `json:"aliases"`
	Summary   string     `json:"summary"`
	Details   string     `json:"details"`
	Scores    []score    `json:"severity"`
	Affected  []affected `json:"affected"`
	Database  specific   `json:"database_specific"`
}

type affected struct {
	Package struct {
		Ecosystem string `json:"ecosystem"`
		Name      string `json:"name"`
	} `json:"package"`
	Scores    []score  `json:"severity"`
	Ranges    []span   `json:"ranges"`
	Versions  []string `json:"versions"`
	Database  specific `json:"database_specific"`
	Ecosystem specific `json:"ecosystem_specific"`
}

type span struct {
	Type string `json:"type"`
	// Each event has one key: introduced, fixed, last_affected or limit.
	Events []map[string]string `json:"events"`
}

// specific holds a database's own fields, which may be of any type.
type specific map[string]any

func (s specific) text(key string) string {
	value, _ := s[key].(string)
	return value
}

func decode(data []byte, into any) error {
	return json.Unmarshal(data, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func parseRecord(data []byte) (*record, error) {
	var r record
	if err := decode(data, &r); err != nil || r.ID == "" {
		return nil, errors.New("it is not an OSV record")
	}
	return &r, nil
}

// subject is the package that a is about, without a version.
func (a *affected) subject() Package {
	return Package{Ecosystem: a.Package.Ecosystem, Name: a.Package.Name}.Normal()
}

// about returns the parts of r that are about some version of p.
func (r *record) about(p Package) []affected {
	p.Version = ""
	return slices.DeleteFunc(slices.Clone(r.Affected), func(a affected) bool { return a.subject() != p })
}

// check says whether r applies to p, and which later version is the first with a fix.
func (r *record) check(p Package) (applies bool, fixed string) {
	v := parseVersion(p.Ecosystem, p.Version)
	var first *semver.Version
	for _, a := range r.about(p) {
		applies = applies || a.lists(p, v)
		for _, s := range a.Ranges {
			inside, fix := s.check(p.Ecosystem, v)
			if inside && v != nil && a.isPastLastKnown(p.Ecosystem, v) && fix.version == nil {
				continue
			}
			applies = applies || inside
			// Where ranges overlap, a version is safe only once it is past them all.
			if inside && fix.version != nil && (first == nil || fix.version.Compare(first) > 0) {
				first, fixed = fix.version, fix.text
			}
		}
	}
	return applies, fixed
}

func (a *affected) lists(p Package, v *semver.Version) bool {
	return slices.ContainsFunc(a.Versions, func(listed string) bool {
		if listed == p.Version || v == nil {
			return listed == p.Version
		}
		other := parseVersion(p.Ecosystem, listed) // 1.0 is 1.0.0 to Python
		return other != nil && other.Compare(v) == 0
	})
}

// isPastLastKnown reads the upper bound that GitHub gives beside an open range, such as "<= 1.2.3".
func (a *affected) isPastLastKnown(ecosystem string, v *semver.Version) bool {
	op, text, _ := strings.Cut(a.Database.text("last_known_affected_version_range"), " ")
	bound := parseVersion(ecosystem, text)
	return bound != nil && (op == "<" && v.Compare(bound) >= 0 || op == "<=" && v.Compare(bound) > 0)
}

type event struct {
	kind, text string
	version    *semver.Version // nil for "0", which is before every version
}

// check walks the events in the order of their versions, as the schema prescribes.
// A version that cannot be read, which is nil, is only inside a range that has no bounds.
func (s span) check(ecosystem string, v *semver.Version) (inside bool, fix event) {
	if s.Type != "SEMVER" && s.Type != "ECOSYSTEM" {
		return false, event{}
	}
	if v == nil {
		return len(s.Events) == 1 && s.Events[0]["introduced"] == "0", event{}
	}
	limited, belowLimit := false, false
	for _, e := range s.sorted(ecosystem) {
		order := compareVersions(v, e.version)
		switch {
		case e.kind == "limit":
			limited, belowLimit = true, belowLimit || order < 0
		case e.kind == "introduced" && order >= 0:
			inside = true
		case e.kind == "fixed" && order >= 0, e.kind == "last_affected" && order > 0:
			inside = false
		case e.kind == "fixed" && fix.version == nil:
			fix = e
		}
	}
	return inside && (!limited || belowLimit), fix
}

// eventKinds are in the order that holds within one version, so that a range may start where another ends.
var eventKinds = []string{"fixed", "introduced", "last_affected", "limit"}

func (s span) sorted(ecosystem string) (events []event) {
	for _, kind := range eventKinds {
		for _, e := range s.Events {
			if text := e[kind]; text == "0" && kind == "introduced" {
				events = append(events, event{kind: kind})
			} else if v := parseVersion(ecosystem, text); v != nil {
				events = append(events, event{kind, text, v})
			}
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return compareVersions(a.version, b.version) })
	return events
}

func compareVersions(a, b *semver.Version) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return -1
	case b == nil:
		return 1
	}
	return a.Compare(b)
}

// parseVersion returns nil for what is not a version. Go's and Cargo's are plain SemVer, as npm's are.
func parseVersion(ecosystem, text string) *semver.Version {
	system := semver.NPM
	if ecosystem == PyPI {
		system = semver.PyPI
	}
	text, _, _ = strings.Cut(text, "+")
	if text == "" || len(text) > 256 {
		return nil
	}
	v, err := system.Parse(text)
	if err != nil || v.IsWildcard() {
		return nil
	}
	return v
}
