package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"belljar/internal/guest"
	"belljar/internal/text"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/install"
	"belljar/internal/vet/launch"
	"belljar/internal/vet/source"
	"belljar/report"
)

// A hook or a script is ended after partTimeout, or once the guest has been idle for partPatience.
const (
	partTimeout  = 20 * time.Second
	partPatience = 6 * time.Second
)

// exerciseSkill runs each hook, server and script in turn, or a bundle's one server.
func (o *observer) exerciseSkill(ctx context.Context, installer *install.Installer) error {
	skill := o.Package.Skill
	if o.run.Plan = report.SkillPlan; skill.Bundle {
		o.run.Plan = report.ServerPlan
	}
	for _, sentence := range skill.Skipped {
		o.gap(sentence)
	}
	installed, err := installer.Skill(ctx, o, o.Dir, skill)
	if o.run.Dependencies = installed.Dependencies; err != nil {
		return err
	}
	for _, setback := range slices.Concat(installed.Setbacks, installed.Caveats) {
		o.gap(fmt.Sprintf("It may not be whole, since %s.", strings.TrimSuffix(setback, ".")))
	}
	o.env = guest.WithPrograms(o.env, "PATH="+installed.Path)
	if err := o.furnishSkill(ctx); err != nil {
		return err
	}
	if err := o.unseal(ctx); err != nil {
		return err
	}
	if skill.Bundle {
		return o.servePart(ctx, skill.Parts[0])
	}
	o.Args, o.Package.Launches = nil, nil // They are for one server, and we cannot tell which.
	var withheld []string
	for _, part := range skill.Parts {
		run := o.runPart
		if part.Kind == source.PartServer {
			run = o.runServer
		} else if o.hasSecrets() {
			withheld = append(withheld, text.Cut(part.File, 100))
			continue
		}
		if err := run(ctx, part); err != nil {
			return err
		}
	}
	if len(withheld) > 0 {
		o.gap("Not run with real credentials, since nothing shows that they only read: " + text.List(withheld, 5) + ".")
		o.run.Detail = cmp.Or(o.run.Detail, "hooks and scripts are not run with real credentials; leave out --secret")
	}
	o.sumUp()
	return o.linger(ctx, nil)
}

// runPart runs a hook or a script to its end.
func (o *observer) runPart(ctx context.Context, part source.Part) error {
	o.Progress("Running " + part.File)
	entry := &report.Entrypoint{Kind: part.Kind, Name: part.Name, File: part.File}
	command := o.partCommand(part)
	step := o.enter(&evidence.Step{Phase: evidence.Start, What: partName(entry), File: part.File, Entrypoint: entry})
	p, began, kills := &program{}, time.Now(), o.kills()
	var err error
	p.Process, err = o.box.Guest.Start(ctx, command, &p.output, &p.output)
	if refusal := (*guest.Refusal)(nil); errors.As(err, &refusal) {
		entry.Outcome, entry.Detail = report.NotStarted, text.Cut(refusal.Text, resultExcerpt)
		return nil
	} else if err != nil {
		return err
	}
	o.run.Started = true
	if part.Kind == source.PartHook {
		_, _ = io.WriteString(p.Stdin(), hookEvent(part)) // It need not read it.
	}
	_ = p.Stdin().Close()
	waitCtx, stop := o.untilStalled(ctx, partPatience, partTimeout, nil)
	exit, _ := p.Wait(waitCtx)
	stop()
	entry.DurationMS = time.Since(began).Milliseconds()
	if p.exited() {
		entry.Exit = &exit.Code
		entry.Outcome, entry.Detail = outcome(launch.Failure{Output: p.output.String(), Exited: true, Code: exit.Code, OutOfMemory: o.kills() > kills})
	} else {
		entry.Outcome = report.Stopped
		if err := p.kill(ctx); err != nil && !p.exited() {
			return err
		}
	}
	if err := o.settle(ctx); err != nil {
		return err
	}
	return o.reseed(ctx, step)
}

// outcome says how far a program got, by how it ended.
func outcome(end launch.Failure) (word, detail string) {
	usage := regexp.MustCompile(`(?im)^\W*usage:.*|^.*arguments? (are|is) required.*`).FindString(end.Output)
	lacking := regexp.MustCompile(`(ModuleNotFoundError|ImportError): .*|Cannot find (module|package) .*`).FindString(end.Output)
	reason, line := launch.Diagnose(end)
	switch {
	case usage != "":
		return report.Usage, text.Cut(strings.TrimSpace(usage), resultExcerpt)
	case end.Code == 0:
		return report.Finished, ""
	case lacking != "":
		return report.Lacking, text.Cut(lacking, resultExcerpt)
	case reason == evidence.MissingBinary:
		return report.Lacking, line
	}
	return report.Failed, line
}

// servePart starts a server as its configuration says, calls its tools, and stops it.
func (o *observer) servePart(ctx context.Context, part source.Part) error {
	command := o.partCommand(part)
	argv, env := command.Argv, o.env
	if command.Dir != workDir {
		argv = append([]string{"sh", "-c", `cd "$0" && exec "$@"`, command.Dir}, argv...)
	}
	o.env = command.Env
	defer func() { o.env = env }()
	last, err := o.serve(ctx, install.Installed{Commands: []install.Command{{Argv: argv, Declared: true}}})
	if err == nil {
		err = o.linger(ctx, last)
	}
	if err == nil && last != nil && !last.exited() {
		if err = last.kill(ctx); last.exited() {
			return nil
		}
	}
	return err
}

// runServer serves one of several parts. The run's record has room for one server, so what it held
// is put aside meanwhile.
func (o *observer) runServer(ctx context.Context, part source.Part) error {
	before, first, began := o.run, len(o.steps), time.Now()
	o.run.Started, o.run.Tools, o.run.Instructions = false, nil, ""
	err := o.servePart(ctx, part)
	entry := &report.Entrypoint{Kind: part.Kind, Name: part.Name, File: part.File, DurationMS: time.Since(began).Milliseconds(), Outcome: report.Answered}
	if !o.run.Started {
		entry.Outcome, entry.Detail = report.NotStarted, text.Cut(o.run.Detail, resultExcerpt)
	}
	for i, step := range o.steps[first:] {
		if step.File = part.File; i == 0 {
			step.What, step.Entrypoint = partName(entry), entry
		}
	}
	o.run.Started, o.run.Tools = o.run.Started || before.Started, slices.Concat(before.Tools, o.run.Tools)
	o.run.Instructions = strings.TrimSpace(before.Instructions + "\n\n" + o.run.Instructions)
	o.run.Command, o.run.Arguments, o.run.Variables = nil, nil, nil
	return err
}

func partName(e *report.Entrypoint) string {
	switch e.Kind {
	case source.PartHook:
		return "the " + e.Name + " hook in " + e.File
	case source.PartServer:
		return "the server " + e.Name + " in " + e.File
	}
	return "the script " + e.File
}

// sumUp says which parts fell short, and how.
func (o *observer) sumUp() {
	files, detail := map[string][]string{}, ""
	for _, step := range o.steps {
		if e := step.Entrypoint; e != nil {
			detail = cmp.Or(detail, e.Detail)
			if file := text.Cut(e.File, 100); !slices.Contains(files[e.Outcome], file) {
				files[e.Outcome] = append(files[e.Outcome], file)
			}
		}
	}
	caveat := func(sentence string) { o.run.Caveats = append(o.run.Caveats, sentence) }
	for _, shortfall := range []struct {
		outcome, words string
		note           func(string)
	}{
		{report.NotStarted, "Did not start", o.gap},
		{report.Lacking, "Lacked a module or a program, and so did not reach its work", o.gap},
		{report.Stopped, "Stopped for sitting idle or running too long, so what it would have done next was not seen", o.gap},
		{report.Usage, "Only printed its usage, and so did not reach its work", caveat},
		{report.Failed, "Failed, and may not have reached its work", caveat},
	} {
		if list := files[shortfall.outcome]; len(list) > 0 {
			shortfall.note(shortfall.words + ": " + text.List(list, 5) + ".")
		}
	}
	if len(files[report.Finished])+len(files[report.Answered]) == 0 {
		o.gap("None of its hooks, servers and scripts ran to a good end.")
	}
	if slices.ContainsFunc(o.Package.Skill.Parts, func(p source.Part) bool { return p.Kind == source.PartScript }) && !o.hasSecrets() {
		caveat("Its scripts were run without arguments.")
	}
	if o.run.Started {
		o.run.Reason, o.run.Detail = "", ""
	} else if len(files) == 0 && o.hasSecrets() {
		o.run.Reason = evidence.NoEntrypoint
	} else {
		o.run.Reason, o.run.Detail = cmp.Or(o.run.Reason, evidence.MissingBinary), cmp.Or(o.run.Detail, detail)
	}
}
