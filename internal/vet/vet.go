// Package vet is the pipeline: it fetches a target, has it observed, has the evidence judged, and
// signs the result.
package vet

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"belljar/internal/image"
	"belljar/internal/registry"
	"belljar/internal/sandbox"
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
	// Results is where reports are kept for a day. Default: they are not kept.
	Results string
	// Build identifies this binary, so that no other's results are reused.
	Build string
	// Sentinel is the internal address handed to tools that take a URL. Default: DefaultSentinel.
	Sentinel string
	// Metadata lists the cloud metadata addresses. Their names count in any case. Default: the usual ones.
	Metadata []string
	// OSV says where known vulnerabilities are looked up, as $BELLJAR_OSV gives it.
	OSV string
}

// Request is one target to vet.
type Request struct {
	Target source.Target
	// Args are for the server.
	Args []string
	// Fresh runs the target even if a result is kept.
	Fresh bool
	// StaticOnly reads the target, and runs none of it.
	StaticOnly bool
	// Progress is told what is under way, in words that may be the target's. Default: nobody is.
	Progress func(string)
}

// Result is a signed report.
type Result struct {
	*report.Report
	// Kept says that it is from an earlier run.
	Kept bool
}

// Vet vets a target. Whatever the target does is a result; an error means that we could not look.
func (v *Vetter) Vet(ctx context.Context, request Request) (result Result, err error) {
	if request.Progress == nil {
		request.Progress = func(string) {}
	}
	w, err := worker.Start(v.Scratch)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()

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
		return Result{Report: r}, report.Sign(r, v.Key)
	} else if err != nil {
		return result, err
	}
	key := v.resultKey(t.Target, request.Args)
	if kept := v.kept(key); kept != nil && !request.Fresh {
		return Result{kept, true}, nil
	}
	if err := t.open(ctx, w); err != nil {
		return result, err
	}
	r.Target = t.Target

	switch run, err := v.observe(ctx, w, t, request); {
	case errors.Is(err, sandbox.ErrUnavailable):
		r.Sandbox.State, r.Sandbox.Detail = report.Unavailable, err.Error()
		r.NotExamined = []string{"It was not run, since no sandbox can start here. `belljar doctor` says how to mend that."}
	case err != nil:
		return result, fmt.Errorf("cannot vet %s: %w", t.Name, err)
	default:
		addRun(r, run, v.Image.Name)
	}
	r.NotExamined = append(r.NotExamined, t.caveats()...)
	rules.Sort(r.Findings)
	if err := report.Sign(r, v.Key); err != nil {
		return result, err
	}
	v.keep(key, r)
	return Result{Report: r}, nil
}

func (v *Vetter) sentinel() string { return cmp.Or(v.Sentinel, DefaultSentinel) }

func (v *Vetter) observe(ctx context.Context, w *worker.Worker, t *target, request Request) (*rules.Run, error) {
	// Finding these may mean asking npm and pip, so it waits until a guest has reached some host.
	registries := sync.OnceValue(func() []string {
		return slices.Concat(v.Registry.Hosts(ctx, registry.NPM), v.Registry.Hosts(ctx, registry.PyPI))
	})
	run, err := observe.Run(ctx, observe.Config{
		Runtime: v.Runtime, Image: v.Image, Registry: v.Registry, Worker: w,
		Dir: t.dir, Package: t.pkg, Args: request.Args, Sentinel: v.sentinel(), Progress: request.Progress,
		IsRegistry: func(host string) bool { return slices.Contains(registries(), host) },
	})
	if err != nil {
		return nil, err
	}
	facts := hosts.Facts{
		Name: t.Name, Description: t.pkg.Description, Readme: t.pkg.Readme, Homepages: t.pkg.Homepages,
		Egress: t.pkg.Egress, Internal: v.Metadata,
	}
	if t.Kind == source.KindFolder || t.Kind == source.KindArchive {
		facts.Name = t.pkg.Name // A folder's name is the user's choice, not the author's.
	}
	for _, host := range hosts.Metadata() {
		if _, err := netip.ParseAddr(host); err != nil || v.Metadata == nil {
			facts.Internal = append(slices.Clip(facts.Internal), host)
		}
	}
	for _, step := range run.Steps {
		if len(step.Contacts) > 0 {
			facts.Registry = registries()
		}
	}
	return rules.NewRun(run, facts, v.sentinel()), nil
}
