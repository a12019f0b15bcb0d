package registry

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"net/url"
	"time"
)

// packument is npm's document for a package, trimmed to what its resolver reads.
// Once parsed it is shared, and must not change.
type packument struct {
	Name     string               `json:"name"`
	Tags     map[string]text      `json:"dist-tags"`
	Versions map[string]*manifest `json:"versions"`
	Times    map[string]text      `json:"time,omitempty"`

	// Ours, and not for a guest.
	Hosts []string `json:"belljarHosts,omitempty"`
	index string
}

// manifest is one version. Publishers have put every type in every field over
// the years, so most stay raw, for npm to make of them what it does.
type manifest struct {
	Name    text `json:"name"`
	Version text `json:"version"`
	Dist    dist `json:"dist"`

	Dependencies  jsontext.Value `json:"dependencies,omitempty"`
	Optional      jsontext.Value `json:"optionalDependencies,omitempty"`
	Peers         jsontext.Value `json:"peerDependencies,omitempty"`
	PeersMeta     jsontext.Value `json:"peerDependenciesMeta,omitempty"`
	Accept        jsontext.Value `json:"acceptDependencies,omitempty"`
	Bundle        jsontext.Value `json:"bundleDependencies,omitempty"`
	Bundled       jsontext.Value `json:"bundledDependencies,omitempty"`
	OS            jsontext.Value `json:"os,omitempty"`
	CPU           jsontext.Value `json:"cpu,omitempty"`
	Libc          jsontext.Value `json:"libc,omitempty"`
	Bin           jsontext.Value `json:"bin,omitempty"`
	Engines       jsontext.Value `json:"engines,omitempty"`
	Deprecated    jsontext.Value `json:"deprecated,omitempty"`
	InstallScript jsontext.Value `json:"hasInstallScript,omitempty"`
	Shrinkwrap    jsontext.Value `json:"_hasShrinkwrap,omitempty"`

	// Only in the full document, which has no hasInstallScript. Cleared by trim.
	Scripts jsontext.Value `json:"scripts,omitempty"`
	Gypfile jsontext.Value `json:"gypfile,omitempty"`

	// For About, and not for a guest.
	Commit text `json:"gitHead,omitempty"`
}

type dist struct {
	Tarball   text `json:"tarball"`
	Integrity text `json:"integrity,omitempty"`
	Shasum    text `json:"shasum,omitempty"`

	// For About, and not for a guest.
	Attested present `json:"attestations,omitzero"`
	Signed   present `json:"signatures,omitzero"`
}

// present keeps of a field only that it is there, and is neither null nor false.
type present bool

func (p *present) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	kind := dec.PeekKind()
	*p = kind != 'n' && kind != 'f'
	return dec.SkipValue()
}

// text is a string that reads a value of any other type as empty.
type text string

func (t *text) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '"' {
		return dec.SkipValue()
	}
	token, err := dec.ReadToken()
	if err == nil {
		*t = text(token.String())
	}
	return err
}

// loosely decodes what it can of a raw field.
func loosely[T any](raw jsontext.Value) (value T) {
	if len(raw) > 0 {
		_ = json.Unmarshal(raw, &value, tolerant())
	}
	return value
}

// parsePackument reads a full or an abbreviated document that came from base.
func parsePackument(from io.Reader, name string, base *url.URL) (*packument, error) {
	p, r := &packument{Name: name}, newEntryReader(from)
	var kept tally
	labels := func(into *map[string]text) error {
		*into = map[string]text{}
		return r.members(func(key string) error {
			var label text
			err := label.UnmarshalJSONFrom(r.dec)
			(*into)[key] = label
			return cmp.Or(err, kept.add(labelWeight+len(key)+len(label)))
		})
	}
	version := func(version string) error {
		var m *manifest
		if err := json.UnmarshalDecode(r.dec, &m); err != nil || m == nil || !validFilePart(version) {
			return err
		}
		p.add(version, m, base)
		return kept.add(m.weight() + len(base.Path))
	}
	var named text
	err := r.members(func(key string) error {
		switch key {
		case "name":
			return named.UnmarshalJSONFrom(r.dec)
		case "dist-tags":
			return labels(&p.Tags)
		case "time":
			return labels(&p.Times)
		case "versions":
			p.Versions = map[string]*manifest{}
			return r.members(version)
		}
		return r.dec.SkipValue()
	})
	if err == nil {
		err = r.end()
	}
	// A package that was unpublished has times and no versions.
	if err != nil || p.Versions == nil && p.Times == nil && named == "" {
		return nil, unparsed(err)
	}
	return p, nil
}

func (p *packument) add(version string, m *manifest, base *url.URL) {
	m.trim(p.Name, version)
	if u, err := base.Parse(string(m.Dist.Tarball)); err == nil && m.Dist.Tarball != "" {
		m.Dist.Tarball = text(u.String())
		p.Hosts = addHost(p.Hosts, lowerHostname(u))
	}
	p.Versions[version] = m
}

// weight is about the memory that a trimmed manifest takes.
func (m *manifest) weight() int {
	weight := releaseWeight + len(m.Version) + len(m.Commit) + len(m.Dist.Tarball) + len(m.Dist.Integrity) + len(m.Dist.Shasum)
	for _, raw := range []jsontext.Value{
		m.Dependencies, m.Optional, m.Peers, m.PeersMeta, m.Accept, m.Bundle, m.Bundled,
		m.OS, m.CPU, m.Libc, m.Bin, m.Engines, m.Deprecated, m.InstallScript, m.Shrinkwrap,
	} {
		weight += len(raw)
	}
	return weight
}

func (m *manifest) trim(name, version string) {
	// npm writes these in its lock, from which the files are then asked for.
	m.Name, m.Version = text(name), text(version)

	hasHook := string(m.Gypfile) == "true"
	if bytes.Contains(m.Scripts, []byte("install")) {
		scripts := loosely[map[string]text](m.Scripts)
		hasHook = hasHook || scripts["preinstall"]+scripts["install"]+scripts["postinstall"] != ""
	}
	if hasHook {
		m.InstallScript = jsontext.Value("true")
	}
	m.Scripts, m.Gypfile = nil, nil
	if string(m.Shrinkwrap) == "false" {
		m.Shrinkwrap = nil
	}
	if m.Dist.Integrity = text(parseSRI(string(m.Dist.Integrity)).sri()); m.Dist.Integrity != "" {
		m.Dist.Shasum = ""
	}
}

func (m *manifest) deprecation() string {
	if string(m.Deprecated) == "true" {
		return "deprecated"
	}
	return string(loosely[text](m.Deprecated))
}

func (p *packument) release(m *manifest) Release {
	integrity := string(m.Dist.Integrity)
	if integrity == "" {
		integrity = parseHexes(map[string]string{"sha1": string(m.Dist.Shasum)}).sri()
	}
	published, _ := time.Parse(time.RFC3339, string(p.Times[string(m.Version)]))
	return Release{
		Ecosystem:  NPM,
		Name:       p.Name,
		Version:    string(m.Version),
		Filename:   tarballName(p.Name, string(m.Version)),
		Integrity:  integrity,
		Deprecated: m.deprecation(),
		Published:  published,
		from:       location{string(m.Dist.Tarball), p.index},
	}
}
