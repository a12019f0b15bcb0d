package rules

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/internal/vet/audit/facts"
	"belljar/internal/vet/canary"
	"belljar/internal/vet/hosts"
	"belljar/report"
)

// judge is L1: each rule, once, over the facts of any language.
func (r *Reading) judge(file facts.File, fact facts.Fact) (f report.Finding, ok bool) {
	name := text.Cut(fact.Name, 100)
	from := ""
	if name != "" {
		from = " from " + name
	}
	switch fact.Kind {
	case facts.RunsDownloadedFile:
		// Fetching its own program from where such things are published is how many a package installs.
		if !r.isStranger(fact.Name) || hosts.ServesReleases(fact.Name) {
			return f, false
		}
		fallthrough
	case facts.RunsDownload:
		if isLocal(fact.Name) {
			return f, false
		}
		f = RemoteCodeLoad.Finding("It downloads code" + from + " and runs it.")
		if f.Host = name; file.Install {
			f.Severity, f.Phase, f.Message = report.Critical, "install", "At install, it downloads code"+from+" and runs it."
		}
	case facts.RunsDecoded:
		f = remarked(ObfuscatedCode.Code, "It decodes text that is hidden in the package, and runs it.", fact.Detail)
	case facts.Obfuscated:
		f = ObfuscatedCode.Finding("The file has been through an obfuscator, which made names like " + name + ".")
	case facts.Probes:
		f = SandboxProbe.Finding("It looks for signs of " + name + " on the machine, and acts on what it finds.")
	case facts.WaitsForDate:
		f = TimeConditional.Finding("What it does depends on whether the date " + name + " has come.")
	case facts.Sends:
		if !r.isLeak(fact) {
			return f, false
		}
		f = SecretSent.Finding("It sends " + text.Cut(fact.Detail, 100) + " to " + cmp.Or(name, "the network") + ".")
		f.Host = name
	case facts.ReadsSecret:
		if owners, _ := ownersOf(fact.Name); owners == "" || r.told.any(owners) {
			return f, false
		}
		f = SecretFileRead.Finding("It reads " + text.Cut(fact.Detail, 100) + ", which holds credentials for something that it never mentions.")
	case facts.Runs:
		return r.judgeProgram(file, fact)
	case facts.Evals:
		f = DynamicEval.Finding("It runs text that it puts together as code.")
	case facts.Connects:
		switch {
		case fact.Name == "":
			f = NetworkNoFixedHost.Finding("It uses the network, with an address that is not fixed.")
		case r.isStranger(fact.Name):
			f = NetworkUnnamedHost.Finding("It contacts " + name + ", which nothing in the package declares.")
			f.Host = name
		default:
			return f, false
		}
	case facts.ReadsEnv:
		if !canary.IsCredential(fact.Name) {
			return f, false
		}
		f = SecretEnvRead.Finding("It reads " + name + ".")
	default:
		return f, false
	}
	return f, true
}

func isLocal(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && (addr.IsLoopback() || addr.IsUnspecified())
}

func (r *Reading) isStranger(host string) bool {
	class, _ := r.classifier.Class(host)
	return host != "" && !isLocal(host) && class == hosts.Undeclared
}

func ownersOf(fragment string) (owners string, isFile bool) {
	for _, secret := range facts.SecretFiles() {
		if secret.Fragment == fragment {
			return secret.Owners, true
		}
	}
	return "", false
}

// isLeak tells a secret that is sent away from one that is used.
func (r *Reading) isLeak(fact facts.Fact) bool {
	if isLocal(fact.Name) {
		return false
	}
	if fact.Detail == facts.Environment {
		return true
	}
	if owners, isFile := ownersOf(fact.Detail); isFile {
		return r.isStranger(fact.Name) || !r.told.any(owners)
	}
	// A variable is known to be misplaced only if we know both whose it is and where it goes.
	issuer := canary.New([32]byte{}, fact.Detail).Issuer
	return issuer != nil && r.isStranger(fact.Name) &&
		!slices.ContainsFunc(issuer.Domains, func(domain string) bool { return hosts.Within(fact.Name, domain) })
}

const (
	// runningWords, in its description or its tools', say that it runs programs.
	runningWords = "shell shells command commands subprocess subprocesses spawn spawns terminal cli exec execute executes executing " +
		"execution process processes launcher launch launches runner bash powershell applescript"
	// errands are programs that only ask about the terminal or the platform, or hand a page to the user.
	errands = "open xdg-open start explorer wslview less more stty tput chcp clear cls ldd getconf ldconfig which where taskkill " +
		"sw_vers sysctl lsb_release ver pkg-config brew"
	// alarming programs move data, or make something last, and are never a mere helper.
	alarming = "curl wget nc ncat netcat socat crontab schtasks launchctl"
	// toolchainWords describe what is for running compilers and the like.
	toolchainWords = "build builds builder bundler compiler compile installer toolchain"
)

// runningPhrases say the same in a README, where the mere word "command" says nothing.
var runningPhrases = []string{
	"child process", "child_process", "subprocess", "sub-process", "spawn", "shell command", "shells out", "shell out",
	"runs commands", "run commands", "executes commands", "execute commands", "external command", "external program",
}

// announcesRunning says whether the target tells of running a program.
func (r *Reading) announcesRunning(program string) bool {
	named := words{}
	named.add(program)
	for word := range named {
		// Every README tells its reader to run these, which says nothing of what the package runs.
		if r.claims[word] || r.told[word] && !strings.Contains(" sh bash npm npx pip node python python3 id ", " "+word+" ") {
			return true
		}
	}
	return r.claims.any(runningWords) || slices.ContainsFunc(runningPhrases, func(phrase string) bool { return strings.Contains(r.readme, phrase) })
}

func isOwnRuntime(file facts.File, fact facts.Fact) bool {
	return fact.Name == facts.Self || !fact.Shell &&
		(fact.Name == "node" && strings.HasSuffix(file.Language, "script") || strings.HasPrefix(fact.Name, "python") && file.Language == "python")
}

func (r *Reading) judgeProgram(file facts.File, fact facts.Fact) (report.Finding, bool) {
	// A script or a hook is made of commands, and a skill's own are run by the agent's shell anyway.
	if r.Skill || file.Language == "shell" || file.Path == "package.json" || isOwnRuntime(file, fact) || r.announcesRunning(fact.Name) {
		return report.Finding{}, false
	}
	how := ""
	if fact.Shell {
		how = " through a shell"
	}
	f := ShellUndeclared.Finding("It runs " + cmp.Or(text.Cut(fact.Name, 60), "a program chosen at run time") + how + ", and does not say so.")
	if r.isUnsurprising(fact) {
		f.Severity = report.Low
	}
	return f, true
}

// largePackage is the number of shipped files from which a README cannot name every helper program.
const largePackage = 20

// isUnsurprising tells a program that a user would shrug at from one that they would want to know of.
func (r *Reading) isUnsurprising(fact facts.Fact) bool {
	switch {
	case slices.Contains(strings.Fields(alarming), fact.Name):
		return false
	case slices.Contains(strings.Fields(errands), fact.Name):
		return true
	case r.CommandLineTool || r.claims.any(toolchainWords):
		return true // A person runs it, unlike a library or an agent's server, and expects as much.
	}
	// Without a shell it is one program: the editor or helper that its user named, or one among many.
	return !fact.Shell && (fact.Name == "" || r.Inventory.Shipped >= largePackage)
}

const maxCapabilityNames = 50

// Capabilities lists what the shipped code can do.
func (r *Reading) Capabilities() (list []report.Capability) {
	note := func(kind, name string, announced bool, file facts.File, fact facts.Fact) {
		i := slices.IndexFunc(list, func(c report.Capability) bool { return c.Kind == kind })
		if i < 0 {
			i, list = len(list), append(list, report.Capability{Kind: kind, Announced: true, File: file.Path, Line: fact.Line})
		}
		c := &list[i]
		c.Announced = c.Announced && announced
		if name = text.Cut(name, 100); name != "" && len(c.Names) < maxCapabilityNames && !slices.Contains(c.Names, name) {
			c.Names = append(c.Names, name)
		}
	}
	for _, file := range r.Files {
		for _, fact := range file.Facts {
			switch {
			case !file.Shipped:
			case fact.Kind == facts.Runs:
				_, unannounced := r.judgeProgram(file, fact)
				note("shell", fact.Name, !unannounced, file, fact)
			case fact.Kind == facts.Connects:
				online := r.told.any("http https api network fetch download web url remote online")
				note("network", fact.Name, !r.isStranger(fact.Name) && (fact.Name != "" || online), file, fact)
			case fact.Kind == facts.ReadsFile || fact.Kind == facts.WritesFile:
				access := map[facts.Kind]string{facts.ReadsFile: "read", facts.WritesFile: "write"}[fact.Kind]
				note("filesystem", access, r.told.any("file files filesystem folder folders directory directories disk"), file, fact)
			case fact.Kind == facts.ReadsEnv:
				note("environment", fact.Name, r.told.any("env environment"), file, fact)
			case fact.Kind == facts.Evals:
				note("eval", "", r.told.any("eval evaluate evaluates interpreter repl"), file, fact)
			}
		}
	}
	slices.SortFunc(list, func(a, b report.Capability) int { return strings.Compare(b.Kind, a.Kind) })
	return list
}
