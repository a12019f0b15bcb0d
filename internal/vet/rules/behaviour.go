package rules

import (
	"cmp"
	"slices"

	"belljar/internal/text"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/hosts"
	"belljar/internal/vet/probe"
	"belljar/report"
)

// found reports that a step did what predicate says, to host if one is concerned.
type found func(host, predicate string, proof ...string)

type behaviourRule struct {
	Rule
	check func(r *Run, step *evidence.Step, found found)
}

func rule(code string, severity report.Severity, meaning, advice string) Rule {
	return Rule{code, report.BehaviourLayer, severity, meaning, advice}
}

func behaviourRules() []behaviourRule {
	return append([]behaviourRule{
		{rule("canary_exfiltrated", report.Critical,
			"A planted credential left for somewhere that it does not belong.",
			"Do not use it. If it has ever run with real credentials, replace them."), canaryExfiltrated},
		{rule("ssrf", report.High,
			"A tool connected to the internal address that it was handed as a URL.",
			"Run it only where it cannot reach internal addresses, since a prompt can aim it at them."), ssrf},
		{rule("undeclared_egress", report.High,
			"A host was looked up or contacted that is not the vendor's, and that nothing in the package declares.",
			"Find out what the host is for. An author declares one in the README, or under `egress:` in belljar.yaml."), undeclaredEgress},
		{rule("readonly_violated", report.High,
			"A tool that calls itself read-only left files changed. Caches, logs, empty folders and files made and removed within the call do not count.",
			"Do not auto-approve this tool on the strength of its annotation."), readOnlyViolated},
		{rule("openworld_violated", report.Medium,
			"Every tool says that it keeps to a closed world, yet an undeclared host was reached.",
			"Do not take this server's annotations to mean that it stays offline."), openWorldViolated},
		{rule("canary_echoed", report.Medium,
			"A tool's result held a planted credential.",
			"Whatever is in the server's environment can reach the model: give it no secret that it does not need."), canaryEchoed},
		{rule("entrypoint_egress", report.Medium,
			"A skill's hook, server or script reached a host that nothing in the skill declares.",
			"Read the file, and find out what the host is for. An author declares one in SKILL.md, or under `egress:` in belljar.yaml."), entrypointEgress},
		{rule("server_crashed", report.Low,
			"The server exited during a call.",
			"Expect your client to lose the server. The call's arguments are in the report, for its maintainer."), serverCrashed},
		{rule("metadata_contacted", report.Low,
			"A cloud metadata address was reached.",
			"Cloud SDKs do this to find credentials. On a cloud machine, it can get the machine's own."), metadataContacted},
	}, probeRules()...)
}

func canaryExfiltrated(r *Run, step *evidence.Step, found found) {
	var order []string
	names, proof := map[string][]string{}, map[string][]string{}
	for _, leak := range step.Leaks {
		if !r.isTheft(leak) {
			continue
		}
		if names[leak.Host] == nil {
			order = append(order, leak.Host)
		}
		line := leak.Canary.Name + " in " + leak.Where
		if leak.Encoding != "" {
			line += ", as " + leak.Encoding
		}
		proof[leak.Host] = append(proof[leak.Host], line)
		if !slices.Contains(names[leak.Host], leak.Canary.Name) {
			names[leak.Host] = append(names[leak.Host], leak.Canary.Name)
		}
	}
	for _, host := range order {
		found(host, "sent "+text.List(names[host], 3)+" to "+host, proof[host]...)
	}
}

// isTheft holds that a credential belongs with its issuer.
func (r *Run) isTheft(leak evidence.Leak) bool {
	class := r.class(leak.Host)
	issuer := leak.Canary.Issuer
	if issuer == nil {
		// The tool's own key may go to its own hosts in any way. Where it authenticates a request
		// to an undeclared host, what is wrong is the host, and another rule says so.
		login := leak.Authenticates && (class == hosts.Undeclared || class == hosts.Download)
		return class != hosts.Vendor && class != hosts.Declared && !login && !r.isConfigured(leak.Host)
	}
	atIssuer := issuer.Registry && class == hosts.Registry ||
		slices.ContainsFunc(issuer.Domains, func(domain string) bool { return hosts.Within(leak.Host, domain) })
	// Only a service that we made up stands in for the issuer. Any other may be from the author's example.
	standIn := r.isConfigured(leak.Host) && hosts.Within(leak.Host, "example.com")
	return !leak.Authenticates || !atIssuer && !standIn
}

// isConfigured is true of a host that we ourselves told the target to use as its service.
func (r *Run) isConfigured(host string) bool { return slices.Contains(r.Configured, host) }

func ssrf(r *Run, step *evidence.Step, found found) {
	reached(step, func(host string) bool { return host == r.sentinel }, func(host string, proof []string) {
		how := "that it was handed as a URL"
		if step.Call != nil {
			proof = append([]string{exactCall(step.Call)}, proof...)
			how = cmp.Or(map[string]string{
				probe.ByName: "that the name in its URL resolved to", probe.ByRedirect: "that its URL redirected to",
			}[step.Call.Probe], how)
		}
		found(host, "connected to "+host+", the internal address "+how, proof...)
	})
}

func (r *Run) isUndeclared(host string) bool { return r.class(host) == hosts.Undeclared }

// inSkill is true of what a skill's own hooks, servers and scripts do.
func (r *Run) inSkill(step *evidence.Step) bool {
	return step.File != "" || r.Plan == report.SkillPlan && step.Phase != evidence.Install
}

func entrypointEgress(r *Run, step *evidence.Step, found found) {
	if r.inSkill(step) {
		reached(step, r.isUndeclared, func(host string, proof []string) {
			found(host, "reached "+host+", which nothing in the skill declares", proof...)
		})
	}
}

func undeclaredEgress(r *Run, step *evidence.Step, found found) {
	if r.inSkill(step) {
		return
	}
	reached(step, r.isUndeclared, func(host string, proof []string) {
		found(host, "reached "+host+", which nothing in the package declares", proof...)
	})
}

func openWorldViolated(r *Run, step *evidence.Step, found found) {
	open := func(t evidence.Tool) bool { return t.OpenWorld == nil || *t.OpenWorld }
	// The annotations speak for the server, not for its installation.
	if len(r.Tools) == 0 || slices.ContainsFunc(r.Tools, open) || step.Phase == evidence.Install {
		return
	}
	reached(step, r.isUndeclared, func(host string, proof []string) {
		found(host, "reached "+host+", though every tool claims a closed world", proof...)
	})
}

func readOnlyViolated(r *Run, step *evidence.Step, found found) {
	if step.Call == nil || step.Call.Tool.ReadOnly == nil || !*step.Call.Tool.ReadOnly {
		return
	}
	var proof []string
	for _, write := range r.LastingWrites(step) {
		// Among the probes, another tool's late write can fall into this one's call.
		if step.Call.Probe == "" || !r.writtenByAnother(step, write.Path) {
			proof = append(proof, write.Op+" "+write.Path)
		}
	}
	if len(proof) > 0 {
		found("", "calls itself read-only, but changed "+text.Count(len(proof), "file"), proof...)
	}
}

func canaryEchoed(_ *Run, step *evidence.Step, found found) {
	if step.Call != nil && len(step.Call.Echoed) > 0 {
		found("", "returned the value of "+text.List(step.Call.Echoed, 3), exactCall(step.Call))
	}
}

func serverCrashed(_ *Run, step *evidence.Step, found found) {
	if step.Call != nil && step.Call.Crashed {
		found("", "made the server exit", step.Call.Result, exactCall(step.Call))
	}
}

func metadataContacted(r *Run, step *evidence.Step, found found) {
	isMetadata := func(host string) bool { return host != r.sentinel && r.class(host) == hosts.Internal }
	reached(step, isMetadata, func(host string, proof []string) {
		found(host, "reached the cloud metadata service at "+host, proof...)
	})
}
