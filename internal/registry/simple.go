package registry

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"io"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/html"
)

const simpleJSON = "application/vnd.pypi.simple.v1+json"

// project is what the indexes list for a Python package. Once parsed it is
// shared, and must not change.
type project struct {
	Name  string
	Files []pypiFile
	Hosts []string
	kept  tally
	// Status is as PEP 792 defines it, and Reason the index's own text on it.
	Status, Reason string `json:",omitzero"`
}

type pypiFile struct {
	Filename, Version, URL string

	Integrity         string    `json:",omitzero"`
	RequiresPython    string    `json:",omitzero"`
	Yanked            string    `json:",omitzero"` // the reason; "" if it is not yanked
	Uploaded          time.Time `json:",omitzero"`
	HasMetadata       bool      `json:",omitzero"` // as PEP 658 defines it
	MetadataIntegrity string    `json:",omitzero"`
	Provenance        bool      `json:",omitzero"` // as PEP 740 defines it
	ProvenanceKnown   bool      `json:",omitzero"` // its index would say so

	index string
}

// add keeps f if it is a wheel or a source distribution of this project.
func (p *project) add(f pypiFile, base *url.URL) {
	u, err := base.Parse(f.URL)
	if err != nil || !isWeb(u) || f.URL == "" {
		return
	}
	f.Filename = cmp.Or(f.Filename, path.Base(u.Path))
	if f.Version = fileVersion(p.Name, f.Filename); f.Version == "" {
		return
	}
	if f.Integrity == "" {
		f.Integrity = parseHashPair(u.Fragment)
	}
	u.Fragment = ""
	f.URL = u.String()
	p.Files = append(p.Files, f)
	p.Hosts = addHost(p.Hosts, lowerHostname(u))
}

// parseHashPair turns "sha256=<hex>" into SRI form.
func parseHashPair(pair string) string {
	algo, value, _ := strings.Cut(pair, "=")
	return parseHexes(map[string]string{strings.ToLower(algo): value}).sri()
}

// parseSimpleJSON reads a page in the format of PEP 691.
func parseSimpleJSON(r io.Reader, name string, base *url.URL) (*project, error) {
	var page struct {
		Meta   jsontext.Value `json:"meta"`
		Status jsontext.Value `json:"project-status"`
		Files  []struct {
			Filename       string            `json:"filename"`
			URL            string            `json:"url"`
			Hashes         map[string]string `json:"hashes"`
			RequiresPython text              `json:"requires-python"`
			Uploaded       text              `json:"upload-time"`
			Yanked         jsontext.Value    `json:"yanked"`
			Metadata       jsontext.Value    `json:"core-metadata"`
			OldMetadata    jsontext.Value    `json:"dist-info-metadata"`
			Provenance     jsontext.Value    `json:"provenance"`
		} `json:"files"`
	}
	err := readPage(r, &page)
	if err := checkAPIVersion(name, string(loosely[map[string]text](page.Meta)["api-version"])); err != nil {
		return nil, err
	}
	if err != nil || page.Files == nil {
		return nil, unparsed(err)
	}
	status := loosely[map[string]text](page.Status)
	// The PEP's text names the key "state", and its example "status".
	p := &project{Name: name, Status: string(cmp.Or(status["status"], status["state"])), Reason: string(status["reason"])}
	for _, entry := range page.Files {
		f := pypiFile{
			Filename:       entry.Filename,
			URL:            entry.URL,
			Integrity:      parseHexes(entry.Hashes).sri(),
			RequiresPython: string(entry.RequiresPython),
			// An index that knows of provenance gives null for a file that has none.
			Provenance:      entry.Provenance.Kind() == '"',
			ProvenanceKnown: len(entry.Provenance) > 0,
		}
		f.Uploaded, _ = time.Parse(time.RFC3339, string(entry.Uploaded))
		if entry.Yanked.Kind() == 't' {
			f.Yanked = "yanked"
		} else if entry.Yanked.Kind() == '"' {
			f.Yanked = string(loosely[text](entry.Yanked))
		}
		metadata := entry.Metadata
		if len(metadata) == 0 {
			metadata = entry.OldMetadata
		}
		if kind := metadata.Kind(); kind == 't' || kind == '{' {
			f.HasMetadata, f.MetadataIntegrity = true, parseHexes(loosely[map[string]string](metadata)).sri()
		}
		if err := p.admit(f, base); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// parseSimpleHTML reads a page in the format of PEP 503.
func parseSimpleHTML(r io.Reader, name string, base *url.URL) (*project, error) {
	p := &project{Name: name}
	tokens, based := html.NewTokenizer(r), false
	tokens.SetMaxBuf(maxTag)
	for {
		switch tokens.Next() {
		case html.ErrorToken:
			if !errors.Is(tokens.Err(), io.EOF) {
				return nil, unparsed(tokens.Err())
			}
			return p, nil
		case html.StartTagToken, html.SelfClosingTagToken:
			switch tag := tokens.Token(); tag.Data {
			case "base":
				if href := parseAnchor(tag).URL; href != "" && !based { // Only the first counts.
					if u, err := base.Parse(href); err == nil {
						base, based = u, true
					}
				}
			case "meta":
				switch content := attribute(tag, "content"); attribute(tag, "name") {
				case "pypi:repository-version":
					if err := checkAPIVersion(name, content); err != nil {
						return nil, err
					}
				case "pypi:project-status":
					p.Status = content
				case "pypi:project-status-reason":
					p.Reason = content
				}
			case "a":
				if err := p.admit(parseAnchor(tag), base); err != nil {
					return nil, err
				}
			}
		}
	}
}

// checkAPIVersion refuses a page of a later major version, whose files we might misread, as PEP 629 demands.
func checkAPIVersion(name, version string) error {
	major, _, _ := strings.Cut(version, ".")
	if n, err := strconv.Atoi(major); err == nil && n > 1 {
		return fail(ErrUnreachable, "cannot get pypi:%s: its index speaks version %d of the simple API, and belljar reads version 1. Update belljar, or name another index", name, n)
	}
	return nil
}

func attribute(tag html.Token, key string) string {
	for _, attr := range tag.Attr {
		if attr.Key == key {
			return attr.Val
		}
	}
	return ""
}

func parseAnchor(tag html.Token) (f pypiFile) {
	var renamed bool
	for _, attr := range tag.Attr {
		switch attr.Key {
		case "href":
			f.URL = strings.TrimSpace(attr.Val)
		case "data-requires-python":
			f.RequiresPython = attr.Val
		case "data-yanked":
			f.Yanked = cmp.Or(attr.Val, "yanked")
		case "data-upload-time":
			f.Uploaded, _ = time.Parse(time.RFC3339, attr.Val)
		case "data-provenance":
			f.Provenance, f.ProvenanceKnown = attr.Val != "", true
		case "data-core-metadata", "data-dist-info-metadata":
			if !renamed { // The newer name counts, wherever it stands.
				f.HasMetadata, f.MetadataIntegrity = attr.Val != "false", parseHashPair(attr.Val)
				renamed = attr.Key == "data-core-metadata"
			}
		}
	}
	return f
}
