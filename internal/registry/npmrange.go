package registry

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"deps.dev/util/semver"
)

// npmRange holds the alternatives of a range apart. The library would join them, and some joins take
// in the versions between.
type npmRange []*semver.Constraint

func parseRange(spec string) (r npmRange, _ error) {
	for part := range strings.SplitSeq(spec, "||") {
		c, err := semver.NPM.ParseConstraint(part)
		if err != nil {
			return nil, err
		}
		r = append(r, c)
	}
	return r, nil
}

func (r npmRange) has(v *semver.Version) bool {
	return slices.ContainsFunc(r, func(c *semver.Constraint) bool { return c.MatchVersion(v) })
}

func (r npmRange) match(version string) bool {
	v, err := semver.NPM.Parse(version)
	return err == nil && r.has(v)
}

// maxRange is the longest range that counts as plain. Each use of one takes time by its length.
const maxRange = 512

const (
	numberForm  = `(?:0|[1-9]\d{0,14})`
	labelForm   = `(?:` + numberForm + `|\d*[A-Za-z-][\dA-Za-z-]*)`
	versionForm = numberForm + `\.` + numberForm + `\.` + numberForm + `(?:-` + labelForm + `(?:\.` + labelForm + `)*)?`
	// A partial version lacks its end, and a wild one has x in its place.
	partialForm = `(?:` + versionForm + `|` + numberForm + `(?:\.` + numberForm + `)?)`
	wildForm    = numberForm + `(?:\.` + numberForm + `|\.[xX*])?\.[xX*]`
	boundForm   = `(?:(?:[<>]=?|[~^=]) ?)?v?(` + partialForm + `|` + wildForm + `)`
)

var (
	plainVersion = wholly(versionForm)
	oneBound     = wholly(boundForm)
	// manyBounds is looser than isPlainRange, and enough to ask about one release.
	manyBounds = wholly(` *(?:\*|` + boundForm + `(?:(?: +| - | *\|\| *)` + boundForm + `)*)? *`)
	twoBounds  = wholly(`>=? ?(` + partialForm + `) +<=? ?(` + partialForm + `)|(` + partialForm + `) - (` + partialForm + `)`)
)

func wholly(form string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\A(?:` + form + `)\z`) })
}

// isPlainRange says whether parseRange is known to read a range as npm does. They differ over
// odd spellings, over bounds that leave nothing between them, and over pre-releases beside a bound of 0.
func isPlainRange(spec string) bool {
	if len(spec) > maxRange {
		return false
	} else if spec == "" || spec == "*" || spec == "x" {
		return true
	}
	var bounds []string
	for part := range strings.SplitSeq(spec, "||") {
		part = strings.Trim(part, " ")
		if m := oneBound().FindStringSubmatch(part); m != nil {
			bounds = append(bounds, m[1])
			continue
		}
		m := twoBounds().FindStringSubmatch(part)
		if m == nil {
			return false
		}
		low, high := m[1]+m[3], m[2]+m[4]
		// Above a partial version means above all that it stands for.
		abovePartial := part[0] == '>' && part[1] != '=' && strings.Count(low, ".") < 2
		if abovePartial || isPrerelease(high) || semver.NPM.Compare(releaseOf(low), releaseOf(high)) >= 0 {
			return false
		}
		bounds = append(bounds, low, high)
	}
	isZero := func(bound string) bool { return strings.Trim(releaseOf(bound), "0.xX*") == "" }
	return len(bounds) == 1 || !slices.ContainsFunc(bounds, isPrerelease) || !slices.ContainsFunc(bounds, isZero)
}

// releaseOf fills a partial version with zeros, and cuts off a pre-release's labels.
func releaseOf(bound string) string {
	bound, _, _ = strings.Cut(bound, "-")
	return bound + strings.Repeat(".0", 2-strings.Count(bound, "."))
}

func isPrerelease(version string) bool { return strings.Contains(version, "-") }

// isTag leaves out what npm might read as a range, or as a file.
func isTag(spec string) bool {
	return strings.Trim(spec, "abcdefghijklmnopqrstuvwxyz-") == "" && strings.Trim(spec, "vx-") != ""
}

// namesArchive says whether npm takes a spec for a file's name, whatever else it looks like.
func namesArchive(spec string) bool {
	spec = strings.ToLower(spec)
	return strings.HasSuffix(spec, ".tgz") || strings.HasSuffix(spec, ".tar") || strings.HasSuffix(spec, ".tar.gz")
}
