package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"belljar/internal/guest"
	"belljar/internal/sandbox"
	"belljar/internal/vet/box"
	"belljar/internal/vet/canary"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/install"
	"belljar/internal/vet/launch"
	"belljar/internal/vet/probe"
	"belljar/internal/vet/source"
	"belljar/internal/vet/synth"
	"belljar/report"
)

// workDir holds the seeded files, and is where a server starts.
const workDir = sandbox.Home + "/project"

const maxCanaries = 300

// plantCanaries fills the usual credential variables, and every one that the source reads.
func (o *observer) plantCanaries() {
	for _, name := range canary.Always() {
		o.plant(canary.New(o.seed, name))
	}
	for _, name := range o.Credentials() {
		if len(o.run.Credentials) == maxCanaries {
			o.gap(fmt.Sprintf("Only the first %d of the credential variables that it reads were given canaries.", maxCanaries))
			break
		}
		o.run.Credentials = append(o.run.Credentials, name)
		o.plant(canary.New(o.seed, name))
	}
	o.watchFor(o.canaries)
}

func (o *observer) plant(c canary.Canary) {
	if !slices.Contains(o.canaries, c) {
		o.canaries = append(o.canaries, c)
	}
	o.env = guest.WithPrograms(o.env, c.Name+"="+c.Value)
	o.opening.standIn(c)
}

func seedFiles() []guest.File {
	files := []guest.File{{Path: workDir, Mode: fs.ModeDir | 0o755}}
	for _, seed := range synth.Seeds() {
		files = append(files, guest.File{Path: path.Join(workDir, seed.Path), Mode: 0o644, Data: seed.Content})
	}
	return files
}

// furnish gives the guest something to work on. None of this is recorded.
func (o *observer) furnish(ctx context.Context) error {
	files := seedFiles()
	for _, f := range files {
		o.run.Seeded = append(o.run.Seeded, f.Path)
	}
	files = append(files, guest.File{
		Path: sandbox.Home + "/.gitconfig", Mode: 0o644,
		Data: []byte("[user]\n\tname = user\n\temail = user@example.com\n[init]\n\tdefaultBranch = main\n[maintenance]\n\tauto = false\n"),
	})
	var planted []guest.File
	if !o.Quick {
		planted = append(o.baitFiles(), outsideFiles()...)
		files = append(files, guest.File{Path: markerBin + "/" + probe.Program, Mode: fs.ModeSymlink, Data: []byte("/bin/true")})
		o.env = guest.WithPrograms(o.env, "PATH="+markerBin)
	}
	if err := o.box.Guest.Write(ctx, slices.Concat(files, homeFiles(), planted)); err != nil {
		return err
	}
	var watched []string
	for _, f := range planted {
		watched = append(watched, f.Path)
	}
	if err := o.box.Watch(ctx, watched); err != nil {
		return err
	}
	if o.Image.Container != nil {
		return o.furnishContainer(ctx)
	}
	runtime, version, script := "Node.js", o.Image.NodeVersion(), ""
	if o.Package.Ecosystem == source.EcosystemPyPI {
		runtime, version = "Python", o.Image.PythonVersion()
	} else if version == "" {
		script = "node --version; "
	}
	if o.Package.Server || o.Package.Skill != nil {
		script += "git init -q --template= && mkdir .git/hooks && git add -A && exec git commit -qm 'Add the first files'"
	}
	var out box.Output
	if script != "" {
		if _, err := o.box.Guest.Run(ctx, guest.Command{Argv: []string{"/bin/sh", "-c", script}, Dir: workDir, Env: o.env}, &out, io.Discard); err != nil {
			return err
		}
	}
	if version = cmp.Or(version, strings.Trim(out.String(), "v\n")); version != "" {
		o.run.Runtime = runtime + " " + version
	}
	_, err := o.box.Changes(ctx)
	return err
}

// Overlay is part of install.Guest.
func (o *observer) Overlay(ctx context.Context, path string) error {
	if err := o.ready(); err != nil {
		return err
	}
	return o.box.Guest.Overlay(ctx, path)
}

// Install is part of install.Guest.
func (o *observer) Install(ctx context.Context, what string, command guest.Command, stdout io.Writer) error {
	o.Progress("Running " + what)
	o.enter(&evidence.Step{Phase: evidence.Install, What: what})
	command.Env = guest.WithPrograms(o.env, command.Env...)
	kills := o.kills()
	err := install.RunHook(ctx, o.box.Guest, command, stdout)
	if settleErr := o.settle(ctx); settleErr != nil {
		return settleErr
	}
	if _, failed := errors.AsType[*install.Failure](err); failed && o.kills() > kills {
		return &install.Failure{Reason: evidence.ResourceLimit, Detail: "it used more than the sandbox's memory"}
	}
	return err
}

// program is something of the target's that we started.
type program struct {
	*guest.Process
	output box.Output
}

func (p *program) exited() bool {
	select {
	case <-p.Done():
		return true
	default:
		return false
	}
}

// kill ends the program and its group.
func (p *program) kill(ctx context.Context) error {
	if err := p.Signal(ctx, guest.SIGKILL); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 10*time.Second, guest.ErrGone)
	defer cancel()
	_, err := p.Wait(ctx)
	return err
}

const importTimeout = time.Minute

// load imports the target as a library. A server that would not start is imported too, since that
// may still show something.
func (o *observer) load(ctx context.Context, installed install.Installed) (*program, error) {
	declared := slices.ContainsFunc(installed.Commands, func(c install.Command) bool { return c.Declared })
	if installed.Import == nil {
		o.run.Reason = cmp.Or(o.run.Reason, evidence.NoEntrypoint)
		o.run.Detail = cmp.Or(o.run.Detail, "it has nothing to import and no server to start; if it is built from source, build it first")
		return nil, nil
	}
	// A server's main module is often the server itself, which we have tried.
	if o.run.Reason == evidence.Timeout || o.run.Reason == evidence.ResourceLimit {
		return nil, nil
	}
	o.Progress("Importing it")
	o.enter(&evidence.Step{Phase: evidence.Import, What: o.dated("its import")})
	p, kills := &program{}, o.kills()
	var err error
	p.Process, err = o.box.Guest.Start(ctx, guest.Command{Argv: installed.Import, Dir: installed.ImportDir, Env: o.env}, &p.output, &p.output)
	if err != nil {
		return nil, err
	}
	_ = p.Stdin().Close()
	imported := func() bool { return strings.Contains(p.output.String(), install.Imported) }
	waitCtx, stop := o.untilStalled(ctx, firstPatience, importTimeout, imported)
	exit, _ := p.Wait(waitCtx)
	stop()
	if err := o.settle(ctx); err != nil {
		return nil, err
	}
	switch {
	case o.run.Reason != "" && (declared || !o.quietExit):
	case imported() || p.exited() && exit.Code == 0:
		// If we took it for a server, it is only a library for making them.
		o.run.Plan, o.run.Started, o.run.Reason, o.run.Detail, o.run.Command = report.LibraryPlan, true, "", "", nil
		if declared {
			o.run.Caveats = append(o.run.Caveats, "Its commands were not run, since it does not look like an MCP server.")
		}
		o.run.Caveats = append(o.run.Caveats, "It was imported, but none of its functions was called.")
	case o.run.Reason == "":
		o.run.Reason, o.run.Detail = launch.Diagnose(launch.Failure{
			Output: p.output.String(), Exited: p.exited(), Code: exit.Code, OutOfMemory: o.kills() > kills,
		})
	}
	return p, nil
}

// loadLater imports a library once more, with the clock far ahead.
func (o *observer) loadLater(ctx context.Context, installed install.Installed) (*program, error) {
	if _, err := o.outwait(ctx, time.Now(), openLinger); err != nil {
		return nil, err
	}
	if err := o.shiftClock(ctx); err != nil {
		return nil, err
	}
	// How it ends this time changes nothing of what it is.
	defer func(first evidence.Run) {
		o.run.Reason, o.run.Detail, o.run.Caveats = first.Reason, first.Detail, first.Caveats
	}(o.run)
	return o.load(ctx, installed)
}
