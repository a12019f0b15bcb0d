// Package vet is the pipeline: it fetches a target, has it read and observed, has the evidence
// judged, and signs the result.
package vet

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"belljar/internal/image"
	"belljar/internal/outward"
	"belljar/internal/registry"
	"belljar/internal/sandbox"
	"belljar/internal/text"
	"belljar/internal/vet/audit/facts"
	"belljar/internal/vet/audit/prose"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/hosts"
	"belljar/internal/vet/observe"
	"belljar/internal/vet/rules"
	"belljar/internal/vet/source"
	"belljar/internal/vet/worker"
	"belljar/report"
)

// DefaultSentinel is link-local, like a cloud's metadata service, but belongs to none.
const DefaultSentinel = "169.254.254.254"

// Vetter vets targets. It is safe for concurrent use.
type Vetter struct {
	Runtime  sandbox.Runtime
	Image    image.Image
	Registry *registry.Client
	Key      ed25519.PrivateKey
	// Scratch is where runs keep their files. Default: the temporary folder.
	Scratch string
	// Cache is where what can be fetched or worked out again is kept. Default: nowhere.
	Cache string
	// Results is where reports are kept for a day. Default: they are not kept.
	Results string
	// Images is where container images are kept, unpacked. Default: they are not kept.
	Images string
	// Build identifies this binary, so that no other's results are reused.
	Build string
	// Sentinel is the internal address handed to tools that take a URL. Default: DefaultSentinel.
	Sentinel string
	// Metadata lists the cloud metadata addresses. Their names count in any case. Default: the usual ones.
	Metadata []string
	// OSV says where known vulnerabilities are looked up, as $BELLJAR_OSV gives it.
	OSV string

	// hidden lists the folders that a stranger is not told of. It is nil for the user's own request.
	hidden []string
}

// Request is one target to vet.
type Request struct {
	Target source.Target
	// Args are for the server.
	Args []string
	// Env holds the server's settings, and Secrets names the variables that it is given canaries in.
	Env     map[string]string
	Secrets []string
	// Reads, if set, is told the variables that the source reads, and returns the settings in place of Env.
	Reads func(variables []string) map[string]string
	// Program picks one of the package's programs by name, or a script by its path. Default: the likeliest.
	Program string
	// Quick leaves out the deeper probes.
	Quick bool
	// Live gives the run a real network, and implies Quick. Its result is not kept. Default: it is sealed.
	Live *Live
	// Headers go to a remote server, each as "Name: value". Probe calls some of its read-only tools.
	Headers []string
	Probe   bool
	// Fresh runs the target even if a result is kept.
	Fresh bool
	// StaticOnly reads the target, and runs none of it.
	StaticOnly bool
	// Pending, with StaticOnly, is the sandbox's state to sign where a run is yet to come, such as
	// "queued". A target with nothing to run stays not run.
	Pending string
	// Confine marks the target as a stranger's. It then reaches only what the guard allows and the
	// configured registries, no file but an archive that the caller of Vet put there, and none of
	// the user's git, Docker or hub credentials. Default: the target is the user's own.
	Confine *outward.Guard
	// Unpacked says that Target is a folder that the server made from an upload, which Confine lets through.
	Unpacked bool
	// Metadata, if set, is a host that stands in for the cloud metadata addresses in this run.
	Metadata string
	// Known is an earlier Identity of the target. It may spare Identify a download.
	Known string
	// Progress is told what is under way, in words that may be the target's. Default: nobody is.
	Progress func(string)
}

// Result is a signed report.
type Result struct {
	*report.Report
	// Kept says that it is from an earlier run.
	Kept bool
	// Evidence is nil unless the target was run just now.
	Evidence *Evidence
	// Description is the target's own, and so hostile text.
	Description string
	// Identity names what was published, as Identify does.
	Identity string
}

// Evidence is what a report was made from. All of its text is the target's.
type Evidence struct {
	Run     *evidence.Run
	Package source.Package
	// Variables are those that the shipped code reads.
	Variables []string
	// Named lists the hosts that the shipped code names.
	Named []string
}

// Vet vets a target. Whatever the target does is a result; an error means that we could not look.
func (v *Vetter) Vet(ctx context.Context, request Request) (result Result, err error) {
	if request.Progress == nil {
		request.Progress = func(string) {}
	}
	if request.Metadata != "" {
		v = new(*v)
		v.Metadata, v.Results = []string{request.Metadata}, ""
	}
	if v, err = v.confined(&request); err != nil {
		return result, err
	}
	defer func() { err = v.discreet(err) }()
	if request.Target.Kind == source.KindRemote {
		return v.vetRemote(ctx, request)
	}
	w, err := worker.Start(v.Scratch)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	var preparing sync.WaitGroup
	defer preparing.Wait()
	if request.StaticOnly {
		preparing.Go(prose.Prepare) // That is a fifth of a small audit, and the worker is still starting.
	}

	r := &report.Report{
		Version: report.FormatVersion, RulesVersion: report.RulesVersion, Date: time.Now().UTC().Truncate(time.Second),
		Examined: report.Static, Notice: notice, Sandbox: report.Sandbox{State: report.NotRun},
	}
	t, err := v.fetch(ctx, w, request)
	r.Target = t.Target
	if mismatch := (*registry.IntegrityError)(nil); errors.As(err, &mismatch) {
		r.Findings = []report.Finding{rules.IntegrityMismatch.Finding(
			"The downloaded file is not the one that the registry's digest describes.",
			"published "+mismatch.Want, "downloaded "+mismatch.Got)}
		r.NotExamined = []string{"The file was neither opened nor run."}
		rules.Summarise(r, false)
		return Result{Report: r, Identity: t.identity}, report.Sign(r, v.Key)
	} else if err != nil {
		return result, err
	}
	result.Identity = t.identity
	key := v.resultKey(t.Target, request)
	if !request.Fresh && !request.StaticOnly && request.Live == nil {
		if kept := v.kept(key); kept != nil {
			result.Report, result.Kept = kept, true
			// A report has no description, and only a server asks for one.
			if request.Confine != nil && t.open(ctx, w) == nil && t.describe(ctx, w) == nil {
				result.Description = text.Cut(t.pkg.Description, maxDescription)
			}
			return result, nil
		}
	}
	if err := t.open(ctx, w); err != nil {
		return result, err
	}
	if result.Evidence, err = v.examine(ctx, w, t, request, r); err != nil {
		return result, err
	}
	result.Description = t.description
	if err := report.Sign(r, v.Key); err != nil {
		return result, err
	}
	if result.Report = r; request.Reads == nil && request.Program == "" {
		v.keep(key, r)
	}
	return result, nil
}

// examine reads the target and runs it, side by side, and judges what both found.
func (v *Vetter) examine(ctx context.Context, w *worker.Worker, t *target, request Request, r *report.Report) (*Evidence, error) {
	request.Progress("Reading its source")
	audit := sync.OnceValues(func() (*audited, error) { return v.audit(ctx, w, t) })
	var reading sync.WaitGroup
	defer reading.Wait()
	reading.Go(func() { _, _ = audit() })
	if err := t.describe(ctx, w); err != nil {
		return nil, err
	}
	if err := t.findParts(ctx, w, audit); err != nil {
		return nil, err
	}
	if err := t.pick(request.Program); err != nil {
		return nil, err
	}
	if request.Reads != nil {
		request.Env = request.Reads(t.pkg.Variables)
	}
	// Finding these may mean asking npm and pip, so it waits until some host needs classing.
	registries := sync.OnceValue(func() []string {
		return slices.Concat(v.Registry.Hosts(ctx, registry.NPM), v.Registry.Hosts(ctx, registry.PyPI))
	})
	seen, err := v.observe(ctx, w, t, request, r, audit, registries)
	if err != nil {
		return nil, err
	}
	a, err := audit()
	if err != nil {
		return nil, err
	}
	r.Target, r.Credentials = t.Target, a.credentials(t.pkg)
	about := v.about(t, a)
	t.description = text.Cut(about.Description, maxDescription)
	if a.Skill && t.image == nil && t.archive == "" && (t.pkg.Skill == nil || !t.pkg.Skill.Bundle) {
		r.Target.Kind, r.Target.Name = "skill", cmp.Or(a.Name, t.Name)
	}
	if mayNameRegistry(a, seen, about) {
		about.Registry = registries()
	}
	var run *rules.Run
	if seen != nil {
		run = rules.NewRun(seen, about, v.sentinel())
		addRun(r, run, v.imageFor(t).Name)
	}
	offers := rules.Offers(a.Audit, run)
	addOffers(r, offers)
	read := rules.NewReading(a.Audit, about, offers)
	read.CommandLineTool = !t.pkg.Server && slices.ContainsFunc(t.pkg.Entries, func(e source.Entry) bool { return e.Declared })
	r.Findings, r.Capabilities = slices.Concat(r.Findings, read.Findings(), rules.JudgeOffers(offers)), read.Capabilities()
	request.Progress("Looking up known vulnerabilities")
	vulnerabilitiesChecked := v.addSupply(ctx, r, t, a)
	r.NotExamined = slices.Concat(r.NotExamined, unreadCaveats(a), t.caveats())
	if len(a.manifest.Ranges)+len(a.manifest.Locked)+len(r.Dependencies) > 0 {
		r.NotExamined = append(r.NotExamined, "The source of its dependencies was not audited.")
	}
	if t.pkg.Server && !r.Sandbox.Started {
		r.NotExamined = append(r.NotExamined, "Its tools were taken from its source, which may not show them all.")
	}
	if t.image != nil {
		t.image.addTo(r, t)
	}
	r.Connect = connect(t, r)
	rules.Sort(r.Findings)
	rules.Summarise(r, vulnerabilitiesChecked)
	if seen == nil {
		return nil, context.Cause(ctx)
	}
	return &Evidence{seen, t.pkg, a.variables(t.pkg), a.shipped(facts.Connects)}, context.Cause(ctx)
}

func (v *Vetter) sentinel() string { return cmp.Or(v.Sentinel, DefaultSentinel) }

// observe runs the target. It returns nil, and says why in r, if there is no run.
func (v *Vetter) observe(ctx context.Context, w *worker.Worker, t *target, request Request, r *report.Report,
	audit func() (*audited, error), registries func() []string,
) (*evidence.Run, error) {
	if t.origin.static != "" {
		r.NotExamined = append(r.NotExamined, t.origin.static)
		return nil, nil
	}
	if request.StaticOnly && request.Pending != "" {
		if !t.notExercised(r) {
			Restate(r, request.Pending, "")
		}
		return nil, nil
	} else if request.StaticOnly {
		r.NotExamined = append(r.NotExamined, "It was not run (--static-only), so what it really does was not seen.")
		return nil, nil
	}
	if t.notExercised(r) {
		return nil, nil
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	askCtx, stopAsking := context.WithCancel(ctx)
	defer stopAsking()
	run, err := observe.Run(ctx, observe.Config{
		Runtime: v.Runtime, Image: v.imageFor(t), Registry: v.Registry, Worker: w, Picks: v.picks(t, request),
		Dir: t.dir, Package: t.pkg, Args: request.Args, Env: request.Env, Secrets: request.Secrets, Quick: request.Quick,
		Sentinel: v.sentinel(), Progress: request.Progress,
		Live: request.Live.config(func() hosts.Facts {
			a, err := audit()
			if err != nil {
				return hosts.Facts{}
			}
			about := v.about(t, a)
			about.Registry, about.Internal = registries(), append(slices.Clip(about.Internal), v.sentinel())
			return about
		}),
		IsRegistry: func(host string) bool { return slices.Contains(registries(), host) },
		// The guest has one CPU. On another, get the answers that its first request would wait for.
		Installed: func() {
			for _, eco := range []registry.Ecosystem{registry.NPM, registry.PyPI} {
				asking.Go(func() {
					if a, err := audit(); err == nil && t.pkg.Server && len(a.shipped(facts.Connects)) > 0 {
						v.Registry.Hosts(askCtx, eco)
					}
				})
			}
		},
		Credentials: func() []string {
			a, _ := audit() // If it failed, so does the whole examination.
			return a.credentials(t.pkg)
		},
	})
	if errors.Is(err, sandbox.ErrUnavailable) {
		Restate(r, report.Unavailable, v.told(err))
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot vet %s: %w", t.Name, err)
	}
	return run, nil
}

// about is what the target says of itself, by which hosts are classed.
func (v *Vetter) about(t *target, a *audited) hosts.Facts {
	about := hosts.Facts{
		Name: t.Name, Description: t.pkg.Description, Readme: t.pkg.Readme, Homepages: t.pkg.Homepages,
		Egress: t.pkg.Egress, Internal: v.Metadata,
	}
	if t.archive == "" {
		about.Name = t.pkg.Name // A folder's name is the user's choice, not the author's.
	}
	if a.Skill {
		about.Name, about.Description = cmp.Or(a.Name, about.Name), cmp.Or(a.Description, about.Description)
		about.Readme += "\n" + a.Instructions
		about.Egress = append(slices.Clip(about.Egress), "github.com", "githubusercontent.com")
	}
	for _, host := range hosts.Metadata() {
		if _, err := netip.ParseAddr(host); err != nil || v.Metadata == nil {
			about.Internal = append(slices.Clip(about.Internal), host)
		}
	}
	return about
}

// mayNameRegistry says whether any host is left that could be a registry's.
func mayNameRegistry(a *audited, run *evidence.Run, about hosts.Facts) bool {
	classifier := hosts.New(about)
	unknown := func(fact facts.Fact) bool {
		// Source names no private mirror, and the public registries say what they are.
		if fact.Kind != facts.Connects || !slices.ContainsFunc([]string{"registry", "npm", "py"}, func(word string) bool { return strings.Contains(fact.Name, word) }) {
			return false
		}
		class, _ := classifier.Class(fact.Name)
		return class == hosts.Undeclared
	}
	return run != nil && slices.ContainsFunc(run.Steps, func(s *evidence.Step) bool { return len(s.Contacts) > 0 }) ||
		slices.ContainsFunc(a.Files, func(f facts.File) bool { return f.Shipped && slices.ContainsFunc(f.Facts, unknown) })
}
