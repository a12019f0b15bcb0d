package vet

import (
	"fmt"
	"slices"

	"belljar/internal/guard/pins"
	"belljar/internal/text"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/hosts"
	"belljar/internal/vet/rules"
	"belljar/report"
)

const notice = "This is an observation, not a guarantee."

// Limits on what a report lists. The rules have seen it all.
const (
	maxListed      = 100
	maxName        = 200
	maxDescription = 2000
)

// addRun puts a run, and what the rules make of it, into a report.
func addRun(r *report.Report, run *rules.Run, image string) {
	r.Findings = append(r.Findings, run.Findings()...)
	r.Credentials = slices.Sorted(slices.Values(run.Credentials))
	r.Dependencies = run.Dependencies
	r.Sandbox = report.Sandbox{
		State: report.Completed, Plan: run.Plan, Started: run.Started, Detail: text.Cut(run.Detail, 400),
		Image: image, Runtime: run.Runtime, Command: run.Command, Arguments: run.Arguments, Variables: run.Variables,
		Transport: run.Transport, Address: run.Address, Protocol: text.Cut(run.Protocol, 40), Hosts: run.Hosts, Live: run.Live,
	}
	if run.Reason != "" {
		r.Sandbox.Reason = &run.Reason
	}
	for _, step := range run.Steps {
		activity := activityOf(step)
		if call := step.Call; call != nil {
			r.Sandbox.Calls = append(r.Sandbox.Calls, report.Call{
				Tool: text.Cut(call.Tool.Name, maxName), Arguments: call.Arguments, OK: call.OK,
				Probe: call.Probe, DurationMS: call.Millis, Result: call.Result, Activity: activity,
			})
		} else {
			r.Sandbox.Phases = append(r.Sandbox.Phases, report.Phase{Phase: step.Phase, What: text.Cut(step.What, 400), Entrypoint: step.Entrypoint, Activity: activity})
		}
	}
	gaps, caveats := coverage(run)
	if r.Examined = report.Full; len(gaps) > 0 {
		r.Examined = report.Partial
	}
	r.NotExamined = slices.Concat(r.NotExamined, gaps, caveats)
}

// definition gives a digest only to what a server listed: the source does not say all of it.
func definition(offer rules.Offer) report.Definition {
	d := report.Definition{Name: text.Cut(offer.Name, maxName), Description: text.Cut(offer.Description, maxDescription)}
	if offer.Raw != nil {
		pin := pins.Definition{Raw: []byte(offer.Raw)}
		d.Digest, d.SchemaDigest = pin.Digest(), schemaDigest(pin.Canonical())
	}
	return d
}

func activityOf(step *evidence.Step) report.Activity {
	var a report.Activity
	for _, write := range step.Writes {
		if rules.IsCache(write.Path) {
			a.Omitted++
		} else {
			a.Writes = append(a.Writes, report.Write{Op: write.Op, Path: text.Cut(write.Path, 400), From: text.Cut(write.From, 400)})
		}
	}
	for _, contact := range step.Contacts {
		a.Network = append(a.Network, contact.String())
		if !slices.Contains(a.Hosts, contact.Host) {
			a.Hosts = append(a.Hosts, contact.Host)
		}
	}
	a.Writes, a.Hosts = clip(a.Writes, &a.Omitted), clip(a.Hosts, &a.Omitted)
	a.Network, a.Processes = clip(a.Network, &a.Omitted), clip(step.Processes, &a.Omitted)
	return a
}

func clip[T any](list []T, omitted *int) []T {
	*omitted += max(0, len(list)-maxListed)
	return list[:min(len(list), maxListed)]
}

// coverage says how a run fell short of a full one, and what even a full one leaves out.
func coverage(run *rules.Run) (gaps, caveats []string) {
	called, worked := map[string]bool{}, map[string]bool{}
	for _, step := range run.Steps {
		if step.Call != nil {
			called[step.Call.Tool.Name] = true
			worked[step.Call.Tool.Name] = worked[step.Call.Tool.Name] || step.Call.OK && step.Call.Probe == ""
		}
	}
	var uncalled, failed []string
	for _, tool := range run.Tools {
		if name := text.Cut(tool.Name, 60); !called[tool.Name] {
			uncalled = append(uncalled, name)
		} else if !worked[tool.Name] {
			failed = append(failed, name)
		}
	}
	switch {
	case !run.Started && run.Plan == report.ServerPlan:
		gaps = append(gaps, "The server did not start, so none of its tools was called.")
	case !run.Started && run.Plan == report.SkillPlan:
		gaps = append(gaps, "None of its hooks, servers and scripts started.")
	case !run.Started && run.Plan == report.EntrypointPlan:
		gaps = append(gaps, "Its entrypoint failed, so little or none of its code ran.")
	case !run.Started:
		gaps = append(gaps, "It was not imported, so little or none of its code ran.")
	case len(uncalled) > 0:
		gaps = append(gaps, "Not called: "+text.List(uncalled, 5)+".")
	case run.Plan == report.ServerPlan && len(run.Tools) == 0:
		gaps = append(gaps, "The server lists no tools, so nothing was called.")
	case run.Plan == report.ServerPlan && len(failed) == len(run.Tools):
		gaps, failed = append(gaps, "No call succeeded, so the tools may never have reached their real work."), nil
	}
	if len(failed) > 0 {
		caveats = append(caveats, fmt.Sprintf("Of its tools, %d failed and may not have reached their real work: %s.", len(failed), text.List(failed, 3)))
	}
	if len(run.Prompts)+len(run.Resources) > 0 {
		caveats = append(caveats, "Its prompts and resources were listed, but not fetched.")
	}
	for _, host := range run.Hosts {
		if host.Class == string(hosts.Download) {
			caveats = append(caveats, "What it wanted to download from "+host.Name+" was not fetched.")
		}
	}
	if run.Live != nil {
		caveats = slices.Insert(caveats, 0, liveCaveat(run.Live))
	} else if len(run.Hosts) > 0 {
		caveats = append(caveats, "Its requests got stand-in answers, so what it does with real ones was not seen.")
	}
	return append(gaps, run.Gaps...), append(caveats, run.Caveats...)
}
