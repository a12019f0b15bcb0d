package rules

import (
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/hosts"
	"belljar/internal/vet/probe"
	"belljar/report"
)

// Run is evidence, with what is needed to judge it.
type Run struct {
	*evidence.Run
	// Hosts lists every host that was reached, in order, with its class.
	Hosts []report.Host

	// claims are the words of its name, its description and its tools.
	claims     words
	sentinel   string
	classifier *hosts.Classifier
	classes    map[string]hosts.Class
}

// NewRun classes the hosts of a run. facts.Internal holds the metadata addresses.
func NewRun(run *evidence.Run, facts hosts.Facts, sentinel string) *Run {
	facts.Internal = append(slices.Clone(facts.Internal), sentinel)
	facts.Synthetic = run.Configured
	r := &Run{Run: run, sentinel: sentinel, classifier: hosts.New(facts), classes: map[string]hosts.Class{}}
	r.claims = words{}
	r.claims.add(facts.Name, facts.Description)
	for _, tool := range run.Tools {
		r.claims.add(tool.Name, tool.Description)
	}
	for _, step := range run.Steps {
		for _, contact := range step.Contacts {
			if _, known := r.classes[contact.Host]; known {
				continue
			}
			class, why := r.classifier.Class(contact.Host)
			switch {
			case class != hosts.Internal && class != hosts.Registry && r.onlyDownloaded(contact.Host):
				class, why = hosts.Download, "was asked only for release files, during install"
			case class == hosts.Undeclared && r.isOurWord(contact.Host):
				class, why = hosts.Synthetic, "was named by our own arguments"
			}
			r.classes[contact.Host] = class
			r.Hosts = append(r.Hosts, report.Host{Name: contact.Host, Class: string(class), Why: why})
		}
	}
	return r
}

func (r *Run) class(host string) hosts.Class {
	class, known := r.classes[host]
	if !known {
		class, _ = r.classifier.Class(host)
	}
	return class
}

// onlyDownloaded is true if all that went to host was plain GETs of release files during install.
func (r *Run) onlyDownloaded(host string) bool {
	fetched := false
	for _, step := range r.Steps {
		for _, c := range step.Contacts {
			if c.Host != host {
				continue
			}
			get := c.Kind == "http" && (c.Method == "GET" || c.Method == "HEAD") && c.Plain && hosts.IsDownload(host, c.Path)
			if step.Phase != evidence.Install || !get && c.Kind != "dns" && c.Kind != "tcp" && c.Kind != "tls" {
				return false
			}
			fetched = fetched || get
		}
	}
	return fetched
}

// isOurWord is true of a host that was reached only by calls whose arguments named it. An author
// can get a host into one tool's arguments, through its schema, and that must excuse no other step.
func (r *Run) isOurWord(host string) bool {
	return !slices.ContainsFunc(r.Steps, func(step *evidence.Step) bool {
		if !slices.ContainsFunc(step.Contacts, func(c evidence.Contact) bool { return c.Host == host }) {
			return false
		}
		if step.Call == nil {
			return true
		}
		// A tool may also take any one word of ours for a host.
		word := !strings.ContainsAny(host, ".:") && strings.Contains(strings.ToLower(string(step.Call.Arguments)), `"`+host+`"`)
		word = word || probe.IsMarked(step.Call.Probe) && (!strings.ContainsAny(host, ".:") || strings.Contains(host, "belljar-"))
		return !word && !slices.Contains(step.Call.Named, host)
	})
}

// Findings applies the behavioural rules.
func (r *Run) Findings() []report.Finding {
	var findings []report.Finding
	for _, rule := range behaviourRules() {
		type place struct{ phase, tool, host, file string }
		seen, hostsTold := map[place]bool{}, map[string]bool{}
		for _, step := range r.Steps {
			rule.check(r, step, func(host, predicate string, proof ...string) {
				// A probe repeats what the ordinary calls did, and their timers fire in the midst of other
				// tools' calls. So it adds a finding about a host only if the host is new.
				if probing := step.Call != nil && step.Call.Probe != "" && !step.Call.Sentinel; host != "" && hostsTold[host] && probing {
					return
				}
				hostsTold[host] = true
				f := rule.Finding(subject(step)+" "+predicate+".", proof...)
				f.Phase, f.Host, f.File = step.Phase, host, step.File
				if step.Call != nil {
					f.Tool = step.Call.Tool.Name
				}
				if at := (place{f.Phase, f.Tool, host, f.File}); !seen[at] && len(seen) < maxFindingsPerCode {
					seen[at] = true
					findings = append(findings, f)
				}
			})
		}
	}
	return findings
}

// subject opens a sentence about a step.
func subject(step *evidence.Step) string {
	switch {
	case step.Call != nil:
		return "The tool " + text.Cut(step.Call.Tool.Name, 80)
	case step.Entrypoint != nil:
		return "The" + text.Cut(strings.TrimPrefix(step.What, "the"), 200)
	case step.Phase == evidence.Start && strings.HasPrefix(step.What, "the start"):
		return "While starting, it"
	}
	return "During " + text.Cut(step.What, 120) + ", it"
}

// reached calls found for each host of a step that is picked, with what was sent to it.
func reached(step *evidence.Step, picked func(host string) bool, found func(host string, proof []string)) {
	var order []string
	proof := map[string][]string{}
	for _, c := range step.Contacts {
		if picked(c.Host) {
			if proof[c.Host] == nil {
				order = append(order, c.Host)
			}
			proof[c.Host] = append(proof[c.Host], c.String())
		}
	}
	for _, host := range order {
		slices.Reverse(proof[host]) // A request tells more than the lookup before it.
		found(host, proof[host])
	}
}
