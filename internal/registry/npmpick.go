package registry

import (
	"cmp"
	"strings"

	"deps.dev/util/semver"
)

// engines are the versions that a release may ask for.
type engines struct{ node, npm string }

// pick returns the version that npm would install for spec, or nil. Within a
// range, npm prefers the latest tag, unless that is deprecated or needs another Node.
func (p *packument) pick(spec string, have engines) *manifest {
	spec = cmp.Or(strings.TrimSpace(spec), "*")
	if m := p.Versions[strings.TrimLeft(spec, "=v")]; m != nil {
		return m
	}
	want, err := parseRange(spec)
	if err != nil {
		return p.Versions[string(p.Tags[spec])]
	}
	latest := string(p.Tags["latest"])
	if m := p.Versions[latest]; m != nil && (spec == "*" || want.match(latest)) && m.fitness(have) == bestFitness {
		return m
	}

	var (
		best        *manifest
		bestVersion *semver.Version
		fitness     int
	)
	for version, m := range p.Versions {
		v, err := semver.NPM.Parse(version)
		if err != nil || !want.has(v) {
			continue
		}
		f := m.fitness(have)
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
func (m *manifest) fitness(have engines) int {
	fitness := 0
	if needs := loosely[map[string]text](m.Engines); accepts(needs["node"], have.node) && accepts(needs["npm"], have.npm) {
		fitness += 2
	}
	if m.deprecation() == "" {
		fitness++
	}
	return fitness
}

func accepts(needs text, version string) bool {
	if needs == "" || version == "" {
		return true
	}
	want, err := parseRange(string(needs))
	return err == nil && want.match(version)
}
