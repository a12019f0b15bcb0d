package vet

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"belljar/internal/vet/source"
	"belljar/internal/vet/worker"
	"belljar/report"
)

// findParts sets t.pkg.Skill if the target is to be run as a bundle, a skill or a plugin.
func (t *target) findParts(ctx context.Context, w *worker.Worker, audit func() (*audited, error)) error {
	if t.archive != "" {
		return nil
	}
	if ending := strings.ToLower(filepath.Ext(t.label)); ending == ".mcpb" || ending == ".dxt" {
		bundle, err := worker.Bundle.Do(ctx, w, t.dir)
		t.Name, t.Version = cmp.Or(bundle.Name, t.Name), cmp.Or(bundle.Version, t.Version)
		bundle.Ecosystem, bundle.Variables, bundle.Egress = t.pkg.Ecosystem, t.pkg.Variables, t.pkg.Egress
		bundle.Readme += "\n" + t.pkg.Readme
		t.pkg = bundle
		return t.unreadable(ctx, err)
	}
	skill, err := worker.Skill.Do(ctx, w, t.dir)
	if skill == nil || err != nil {
		return t.unreadable(ctx, err)
	}
	// A package that only comes with instructions is still best run as a package.
	packaged := t.pkg.Server && slices.ContainsFunc(t.pkg.Entries, func(e source.Entry) bool { return e.Declared }) ||
		t.pkg.Python != nil && t.pkg.Python.Form != source.FormLoose
	a, err := audit()
	if err == nil && a.Skill && (!packaged || skill.Declares()) {
		t.pkg.Skill, t.pkg.Server = skill, false
	}
	return err
}

// notExercised reports whether the target is a skill with nothing to run, and says so in r.
func (t *target) notExercised(r *report.Report) bool {
	skill := t.pkg.Skill
	if skill == nil || len(skill.Parts) > 0 {
		return false
	}
	r.Sandbox.Plan, r.Sandbox.Detail = report.SkillPlan, "Not exercised: it has no hook, server or script that can be run."
	r.NotExamined = slices.Concat(r.NotExamined, []string{r.Sandbox.Detail}, skill.Skipped)
	return true
}
