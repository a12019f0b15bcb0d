package registry

import (
	"cmp"
	"strings"

	"deps.dev/util/semver"
)

// pick returns the version that npm would install for spec, or nil. Within a
// range, npm prefers the latest tag, unless that is deprecated or needs another Node.
func (p *packument) pick(spec, node string) *manifest {
	spec = cmp.Or(strings.TrimSpace(spec), "*")
	if m := p.Versions[strings.TrimLeft(spec, "=v")]; m != nil {
		return m
	}
	want, err := semver.NPM.ParseConstraint(spec)
	if err != nil {
		return p.Versions[string(p.Tags[spec])]
	}
	latest := string(p.Tags["latest"])
	if m := p.Versions[latest]; m != nil && (spec == "*" || want.Match(latest)) && m.fitness(node) == bestFitness {
		return m
	}

	var (
		best        *manifest
		bestVersion *semver.Version
		fitness     int
	)
	for version, m := range p.Versions {
		v, err := semver.NPM.Parse(version)
		if err != nil || !want.MatchVersion(v) {
			continue
		}
		f := m.fitness(node)
		if best == nil || cmp.Or(cmp.Compare(f, fitness), v.Compare(bestVersion), cmp.Compare(m.Version, best.Version)) > 0 {
			best, bestVersion, fitness = m, v, f
		}
	}
	if best == nil && spec == "*" {
		return p.Versions[latest] // a pre-release, and all there is
	}
	return best
}

const bestFitness = 3

// fitness ranks running on this Node above not being deprecated.
func (m *manifest) fitness(node string) int {
	fitness := 0
	if m.runsOn(node) {
		fitness += 2
	}
	if m.deprecation() == "" {
		fitness++
	}
	return fitness
}

func (m *manifest) runsOn(node string) bool {
	if node == "" {
		return true
	}
	needs := loosely[map[string]text](m.Engines)["node"]
	want, err := semver.NPM.ParseConstraint(string(needs))
	return needs == "" || err == nil && want.Match(node)
}
