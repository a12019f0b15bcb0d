package registry

import (
	"maps"
	"runtime"
	"strings"
)

// forGuest returns a copy whose files are all at the proxy's origin.
func (p *packument) forGuest(origin string, offers func(name, version string) bool) *packument {
	view := &packument{Name: p.Name, Tags: p.Tags, Versions: make(map[string]*manifest, len(p.Versions))}
	for version, m := range p.Versions {
		if !offers(p.Name, version) {
			continue
		}
		rewritten := *m
		rewritten.Commit, rewritten.Dist.Attested, rewritten.Dist.Signed = "", false, false
		rewritten.Dist.Tarball = text(origin + "/npm/" + p.Name + "/-/" + tarballName(p.Name, version))
		view.Versions[version] = &rewritten
	}
	// A dependency on a tag that has moved on still gets the version that is offered.
	if len(view.Versions) == 1 && len(p.Versions) > 1 {
		view.Tags = maps.Clone(p.Tags)
		for version := range view.Versions {
			for tag := range view.Tags {
				view.Tags[tag] = text(version)
			}
		}
	}
	return view
}

// simplePage is a page in the format of PEP 691.
type simplePage struct {
	Meta  map[string]string `json:"meta"`
	Name  string            `json:"name"`
	Files []simpleFile      `json:"files"`
}

type simpleFile struct {
	Filename       string            `json:"filename"`
	URL            string            `json:"url"`
	Hashes         map[string]string `json:"hashes"`
	RequiresPython string            `json:"requires-python,omitzero"`
	Yanked         string            `json:"yanked,omitzero"`
	// Metadata is true, or hashes. Under its older name it crashes some versions of pip.
	Metadata any `json:"core-metadata,omitzero"`
}

// forGuest lists the files at the proxy's origin. pip spends time on each one,
// so wheels for other platforms, and for another CPython than python, are left out.
func (p *project) forGuest(origin, python string, offers func(name, version string) bool) simplePage {
	page := simplePage{Meta: map[string]string{"api-version": "1.0"}, Name: p.Name}
	for _, f := range p.Files {
		if w, ok := parseWheel(f.Filename); ok && (!w.runsOnLinux(runtime.GOARCH) || w.needsOtherThan(python)) || !offers(p.Name, f.Version) {
			continue
		}
		entry := simpleFile{
			Filename:       f.Filename,
			URL:            origin + "/pypi/files/" + p.Name + "/" + f.Filename,
			Hashes:         parseSRI(f.Integrity).hexes(),
			RequiresPython: f.RequiresPython,
			Yanked:         f.Yanked,
		}
		if f.MetadataIntegrity != "" {
			entry.Metadata = parseSRI(f.MetadataIntegrity).hexes()
		} else if f.HasMetadata {
			entry.Metadata = true
		}
		page.Files = append(page.Files, entry)
	}
	return page
}

// metadataFile returns the file that PEP 658 puts beside f.
func (f pypiFile) metadataFile() pypiFile {
	address, query, hasQuery := strings.Cut(f.URL, "?")
	if f.URL = address + ".metadata"; hasQuery {
		f.URL += "?" + query
	}
	f.Filename += ".metadata"
	f.Integrity = f.MetadataIntegrity
	return f
}
