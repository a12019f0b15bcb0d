package install

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"belljar/internal/gateway"
	"belljar/internal/guest"
	"belljar/internal/registry"
	"belljar/internal/sandbox"
	"belljar/internal/vet/box"
	"belljar/internal/vet/evidence"
)

const (
	resolveTimeout = 5 * time.Minute
	maxLock        = 64 << 20
	// wheelsPath is where the resolver finds the wheels that were built for it.
	wheelsPath = "/wheels"
)

// resolver is the sandbox in which a package manager picks versions.
type resolver struct {
	*box.Box
	proxy   *registry.Proxy
	replies *replies
	env     []string
}

func (in *Installer) wheelsDir() string { return filepath.Join(in.Worker.Dir(), "wheels") }

func (in *Installer) proxy() *registry.Proxy {
	proxy := in.Registry.Proxy()
	proxy.Python = in.Image.PythonVersion()
	if in.Lock != nil {
		proxy.Offers = in.Lock.offers
	}
	return proxy
}

// pick returns what a package manager prints, from Picks if that still holds. Otherwise it calls
// ask, which runs command on manifest.
func (in *Installer) pick(ctx context.Context, command guest.Command, manifest []byte, ask func() ([]byte, error)) ([]byte, error) {
	file := in.Picks.file(command, manifest)
	if len(in.wheels) > 0 {
		file = "" // It depends on what this run's builds made.
	}
	if output, ok := in.Picks.recall(ctx, file, withoutSources(in.proxy())); ok {
		return output, nil
	}
	output, err := ask()
	if err == nil {
		in.resolver.replies.keep(file, output)
	}
	return output, err
}

func (in *Installer) openResolver(ctx context.Context) (*resolver, error) {
	if in.resolver != nil {
		return in.resolver, nil
	}
	if err := os.MkdirAll(in.wheelsDir(), 0o755); err != nil {
		return nil, err
	}
	proxy := in.proxy()
	noted := &replies{registry: withoutSources(proxy), digests: map[string]string{}}
	b, err := box.Start(ctx, in.Runtime, sandbox.Spec{
		Root: in.Image.Root, Limits: sandbox.LimitsFor(2 << 30), Layers: in.Layers, Overlays: []string{AppPath},
		Mounts: []sandbox.Mount{{Source: in.wheelsDir(), Path: wheelsPath}},
	}, gateway.Sealed{
		Registry: noted,
		NotFound: func(string, *http.Request) bool { return true },
	})
	if err != nil {
		return nil, err
	}
	in.resolver = &resolver{b, proxy, noted, in.Image.Env()}
	return in.resolver, nil
}

func (in *Installer) closeResolver() {
	if in.resolver != nil {
		_ = in.resolver.Close() // What a failed removal leaves, the next run sweeps up.
		in.resolver = nil
	}
}

// withoutSources withholds source distributions, since pip would run one to read its needs.
func withoutSources(proxy http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/pypi/files/") && !strings.HasSuffix(strings.TrimSuffix(r.URL.Path, ".metadata"), ".whl") {
			http.NotFound(w, r)
			return
		}
		proxy.ServeHTTP(w, r)
	})
}

// unresolved is a package manager that gave up.
type unresolved struct{ output string }

func (u *unresolved) Error() string { return u.output }

// run runs a package manager, and returns what it printed.
func (r *resolver) run(ctx context.Context, command guest.Command) ([]byte, error) {
	late := &Failure{evidence.InstallFailed, "picking the versions of its dependencies took more than " + resolveTimeout.String()}
	ctx, cancel := context.WithTimeoutCause(ctx, resolveTimeout, late)
	defer cancel()
	command.Env = append(command.Env, r.env...)
	var stdout bytes.Buffer
	var stderr box.Output
	exit, err := r.Guest.Run(ctx, command, &capped{&stdout, maxLock}, &stderr)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, failed("picking the versions of its dependencies failed: %v", err)
	case exit.Code == 0:
		// A registry that failed may have cost an optional package, or forced an older version.
		return stdout.Bytes(), r.proxy.Err()
	case r.proxy.Err() != nil:
		return nil, r.proxy.Err()
	}
	return nil, &unresolved{strings.ReplaceAll(stderr.String(), gateway.RegistryURL, "")}
}

// capped refuses to write past a limit.
type capped struct {
	to   io.Writer
	left int
}

func (c *capped) Write(p []byte) (int, error) {
	if c.left -= len(p); c.left < 0 {
		return 0, errors.New("it printed more than belljar reads")
	}
	return c.to.Write(p)
}
