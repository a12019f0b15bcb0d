package install

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"belljar/internal/gateway"
	"belljar/internal/guest"
	"belljar/internal/sandbox"
	"belljar/internal/vet/box"
	"belljar/internal/vet/launch"
	"belljar/internal/vet/source"
)

// hookTimeout bounds one hook or build.
const hookTimeout = 4 * time.Minute

// InstallToKeep is Install for a layer that outlasts the run: what the hooks write is in it too.
func (in *Installer) InstallToKeep(ctx context.Context, dir string, pkg source.Package) (Installed, error) {
	g := &workshop{Installer: in}
	installed, err := in.Install(ctx, g, dir, pkg)
	if err == nil && pkg.Ecosystem == source.EcosystemPyPI {
		// Python would otherwise compile all that it imports at every start. A file that does not
		// compile is no fault of the installation's.
		err = g.Install(ctx, "Python's compiler", guest.Command{
			Argv: []string{in.Image.Python.Path, "-I", "-m", "compileall", "-qq", "-j0", AppPath}, Dir: "/",
		}, io.Discard)
		if _, failed := errors.AsType[*Failure](err); failed {
			err = context.Cause(ctx)
		}
	}
	return installed, errors.Join(err, g.close())
}

// workshop is a sealed sandbox that nobody watches. It starts only if there is something to run.
type workshop struct {
	*Installer
	box *box.Box
	env []string
	// laid says that we have written our last to the layer. Only from then on may a guest write to
	// it: a link that it planted would lead our own writes astray.
	laid bool
}

func (w *workshop) Overlay(ctx context.Context, path string) error {
	if path == AppPath {
		w.laid = true
		return w.close()
	}
	if err := w.start(ctx); err != nil {
		return err
	}
	return w.box.Guest.Overlay(ctx, path)
}

func (w *workshop) start(ctx context.Context) error {
	if w.box != nil {
		return nil
	}
	authority, err := gateway.NewAuthority()
	if err != nil {
		return err
	}
	img, trust := w.Image.Trusting(authority.PEM())
	spec := sandbox.Spec{Root: img.Root, Limits: sandbox.LimitsFor(2 << 30)}
	if w.laid {
		spec.Mounts = []sandbox.Mount{{Source: w.layer(AppPath), Path: AppPath, Writable: true}}
	} else {
		spec.Layers, spec.Overlays = w.Layers, Overlays()
	}
	w.env = slices.Concat(img.Env(), trust)
	w.box, err = box.Start(ctx, w.Runtime, spec, gateway.Sealed{
		Authority: authority, NotFound: func(_ string, r *http.Request) bool { return r.Method == http.MethodGet },
	})
	return err
}

func (w *workshop) close() (err error) {
	if w.box != nil {
		err, w.box = w.box.Close(), nil
	}
	return err
}

func (w *workshop) Install(ctx context.Context, what string, command guest.Command, stdout io.Writer) error {
	w.Progress("Running " + what)
	if err := w.start(ctx); err != nil {
		return err
	}
	command.Env = guest.WithPrograms(w.env, command.Env...)
	return RunHook(ctx, w.box.Guest, command, stdout)
}

// RunHook runs a hook or a build, within its time. One that fails gives a *Failure.
func RunHook(ctx context.Context, agent *guest.Client, command guest.Command, stdout io.Writer) error {
	ctx, cancel := context.WithTimeoutCause(ctx, hookTimeout, failed("it took more than %s", hookTimeout))
	defer cancel()
	var output box.Output
	if stdout == io.Discard {
		stdout = &output
	}
	exit, err := agent.Run(ctx, command, stdout, &output)
	if refusal, ok := errors.AsType[*guest.Refusal](err); ok {
		return failed("%s", refusal.Text)
	}
	if err != nil || exit.Code == 0 {
		return err
	}
	return failed("%s", launch.TellingLine(output.String()))
}
