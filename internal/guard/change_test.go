package guard

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belljar/internal/guard/pins"
	"belljar/internal/policy"
	"belljar/internal/vet/source"
)

func saved(t *testing.T, p *policy.Policy) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "policy.yaml")
	must(t, policy.Save(path, p))
	return path
}

func load(t *testing.T, path string) *policy.Policy {
	t.Helper()
	p, err := policy.Load(path)
	must(t, err)
	return p
}

func TestAcceptingADefinitionLeavesAFailedUpdateWaiting(t *testing.T) {
	g := &Guard{Home: t.TempDir()}
	path := saved(t, &policy.Policy{Release: "1.0.0"})
	must(t, policy.Save(path+proposedEnding, &policy.Policy{Release: "2.0.0", Sampling: true}))
	tool := pins.Definition{Kind: pins.Tool, Name: "extra", Raw: []byte(`{"name":"extra"}`)}
	must(t, g.pins().Hold(path, tool))
	accept := func(file string) []any {
		pending, err := g.Pending(file)
		must(t, err)
		must(t, g.Accept(pending))
		p := load(t, path)
		return []any{p.Release, p.Tools["extra"], p.Sampling}
	}
	equal(t, "after the definition", accept(path), []any{"1.0.0", tool.Digest(), false})
	equal(t, "after the proposal", accept(path+proposedEnding), []any{"2.0.0", tool.Digest(), false})
}

func TestAGrantAddsAndTakesNothingAway(t *testing.T) {
	dir := t.TempDir()
	path := saved(t, &policy.Policy{Roots: true, Variables: []string{"PHRASE"}, Folders: []policy.Folder{{Path: dir, Write: true}}})
	must(t, Grant{
		Hosts: []string{"*.a.test", "GET x.a.test"}, Private: []string{"localhost:5432"}, Secrets: []string{"KEY=b.test"},
		Exposed: []string{"PHRASE"}, Read: []string{dir}, Sampling: true,
	}.Apply(path))
	p := load(t, path)
	equal(t, "hosts", written(p.Hosts), "*.a.test host.belljar.internal:5432 (private) b.test:443")
	equal(t, "credentials", p.Credentials, []policy.Credential{{Name: "KEY", Hosts: []string{"b.test"}}, {Name: "PHRASE", Exposed: true}})
	equal(t, "the rest", []any{p.Roots, p.Sampling, p.Elicitation, len(p.Variables), p.Folders}, []any{true, true, false, 0, []policy.Folder{{Path: dir, Write: true}}})
}

func TestAFaultyGrantChangesNothingAndRepeatsNoValue(t *testing.T) {
	path := saved(t, &policy.Policy{})
	for _, grant := range []Grant{
		{Hosts: []string{"a.test/path"}}, {Private: []string{"*.a.test"}}, {Private: []string{"10.211.0.254:80"}}, {Write: []string{path + "/none"}},
		{Secrets: []string{"KEY"}}, {Secrets: []string{"KEY=hunter2"}}, {Exposed: []string{"KEY=hunter2"}}, {Secrets: []string{"sk-hunter2"}},
	} {
		grant.Sampling = true
		if err := grant.Apply(path); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v gave %v", grant, err)
		}
		data, err := os.ReadFile(path)
		must(t, err)
		equal(t, "the policy", string(data), string(new(policy.Policy).Format()))
	}
}

func TestPinnedTarget(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	p := Found{Policy: &policy.Policy{Release: "1.2.3", Digest: digest}}
	for written, runs := range map[string]bool{
		"npm:a": true, "npm:a@latest": true, "npm:a@next": true, "npm:a@^1.0.0": true, "npm:a@1": true, "npm:a@v1.2.3": true, "npm:a@1.2.4": false,
		"npm:a@1.2.3-beta": false, "pypi:a": true, "pypi:a@latest": true, "pypi:a==1.2.3": true, "pypi:a@2": false,
	} {
		asked, err := source.ParseTarget(written)
		must(t, err)
		got, err := pinnedTarget(asked, p)
		if _, refused := errors.AsType[*Refusal](err); refused == runs || runs && got.Version != p.Release {
			t.Errorf("%s gave %q and %v", written, got.Version, err)
		}
	}
	got, err := pinnedTarget(source.Target{Kind: source.KindImage, Name: "images.test/a:v1"}, p)
	must(t, err)
	equal(t, "an image", got.Name, "images.test/a:v1@"+digest)
	if _, err := pinnedTarget(got, Found{Policy: &policy.Policy{}}); err == nil {
		t.Error("a policy without a digest runs")
	}
}
