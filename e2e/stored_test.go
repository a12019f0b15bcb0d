package e2e

import (
	"embed"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"belljar/client"
	"belljar/internal/api"
	"belljar/internal/clients"
	"belljar/internal/guard/pins"
	"belljar/internal/verdicts"
	"belljar/internal/vetapi"
)

// Each sample is what an earlier belljar stored, through testdata/stored/make. None is ever made again.
//
//go:embed testdata/stored/*.tar.gz
var storedSamples embed.FS

const (
	// firstSample is from before the vetting service, key rotation and clusters.
	firstSample   = "1-server"
	clusterSample = "2-cluster"
	// sampleFolder is where they were made.
	sampleFolder = "/srv/sample"
	// noSchedules keeps a server from catching up on what has fallen due since a sample was made.
	noSchedules = "vetting: {selfcheck: never, recheck: never}\n"
)

// unpack lays a sample out as this machine's own files.
func (m *machine) unpack(sample string) {
	m.Helper()
	tar := exec.CommandContext(m.Context(), "tar", "-xz", "--no-same-owner", "-C", m.dir)
	tar.Stdin = got(storedSamples.Open("testdata/stored/" + sample + ".tar.gz"))(m.T)
	must(m.T, tar.Run())
}

func eachSample(t *testing.T, check func(m *machine, sample string)) {
	t.Parallel()
	for _, entry := range got(storedSamples.ReadDir("testdata/stored"))(t) {
		sample := strings.TrimSuffix(entry.Name(), ".tar.gz")
		t.Run(sample, func(t *testing.T) {
			m := newMachine(t)
			m.unpack(sample)
			check(m, sample)
		})
	}
}

func TestStoredFilesOfAUserKeepOpening(t *testing.T) {
	eachSample(t, func(m *machine, sample string) {
		// The second sample's report is signed by a key that was then retired.
		key := m.read("state/signing-key.json")
		m.belljar("verify", "report.json").exits(0, "Valid")
		equal(m.T, "the signing key", m.read("state/signing-key.json"), key)
		m.belljar("show", "report.json", "--accept", "state/accepted.yaml").exits(0, "tides 1.0.0", "We wrote it")
		for _, folder := range []string{"state/results/", "state/guard/reports/"} {
			m.belljar("verify", folder+got(os.ReadDir(m.path(folder)))(m.T)[0].Name()).exits(0, "Valid")
		}

		// Definitions are held under the path that their policy had.
		store := pins.Store{Dir: m.path("state/guard/definitions")}
		held := got(store.Held(sampleFolder + "/policy.yaml"))(m.T)
		equal(m.T, "held definitions", len(held), 1)
		must(m.T, store.Hold(m.path("policy.yaml"), held[0]))
		m.belljar("policy", "accept", "policy.yaml", "--dry-run").exits(1, "Tells the tide.", "Tells the moon.")

		const index = "state/backups/1/index.json"
		m.write(index, strings.Replace(m.read(index), sampleFolder, m.dir, 1))
		original := m.read("state/backups/1/original")
		m.belljar("installed", "--undo").exits(0)
		equal(m.T, "the client's config", m.read("home/.cursor/mcp.json"), original)

		if sample != firstSample {
			var made struct{ Date time.Time }
			must(m.T, json.Unmarshal([]byte(m.read("report.json")), &made))
			found := clients.Found{Tools: []clients.Tool{{Name: "tides", Target: "npm:tides"}}}
			contains(m.T, verdicts.Cache(m.path("state/installed")).Survey(found, made.Date).Text(false), "pass, grade B", "1 accepted finding")
		}
	})
}

func TestStoredDataOfAServerKeepsOpening(t *testing.T) {
	eachSample(t, func(m *machine, sample string) {
		keys := func() string { return m.read("state/server/keys.json") + m.read("state/server/preview.key") }
		before := keys()
		s := m.serve(m.read("state/server.yaml") + noSchedules)
		equal(m.T, "a name from the settings", s.ask(rootToken, "GET", "/v1/health", "", "Host", "boxes.test").status, 200)
		s.hasSample(m, sample, false)
		equal(m.T, "the keys", keys(), before)
	})
}

// A guest keeps these in its own files, so they are in snapshots, and a later server reads them.
func TestStoredDescriptionsInAGuestKeepOpening(t *testing.T) {
	m, ctx := newMachine(t), t.Context()
	s := m.serve(coldPool)
	box := s.root.Sandbox(s.create())
	must(t, box.WriteBytes(ctx, "/tmp/.belljar-code/notes/spec.json", []byte(fixture("stored/v1/interpreter.json"))))
	must(t, box.WriteBytes(ctx, "/tmp/.belljar-lsp/notes", []byte(fixture("stored/v1/language-server.json"))))
	cell := client.Cell{Interpreter: "notes", Code: "import os; os.environ['TIDE'] + ' in ' + os.getcwd()"}
	equal(t, "the interpreter", got(box.RunCode(ctx, cell))(t).Value, "'high in /tmp/app'")
	server := got(box.LanguageServers(ctx))(t)[0]
	equal(t, "the language server", []string{server.Name, server.Command[0], server.Root, string(server.Settings)}, []string{"notes", "python3", "/tmp", `{"a":1}`})
}

// hasSample checks that a server holds all that the sample's did. user has the sample's files.
// A cluster starts a snapshot afresh only if it is told to, which filesOnly does.
func (s *daemon) hasSample(user *machine, sample string, filesOnly bool) {
	t, ctx := user.T, user.Context()
	must(t, s.as(strings.TrimSpace(user.read("token"))).Health(ctx))
	tenants := got(s.root.Tenants(ctx))(t)
	equal(t, "the tenant", []any{len(tenants), tenants[0].Name, tenants[0].HostImage}, []any{1, "ann", true})
	equal(t, "the pool that was added", got(s.root.Pools(ctx))(t)[1].Name, "spare")
	claimed := answerOf[[]api.Usage](s, rootToken, "GET", "/usage", nil)[0]
	equal(t, "the journal's first event", claimed.Event, "claimed")

	// The samples leave a snapshot's memory out, so these start afresh with their files.
	says := func(box *client.Sandbox, line string) string {
		return got(box.Run(ctx, client.Command{Line: line}))(t).Stdout
	}
	branch := got(s.root.Claim(ctx, client.Claim{Checkpoint: got(s.root.Checkpoints(ctx))(t)[0].ID, FilesOnly: filesOnly}))(t)
	equal(t, "a branch", says(branch, `cat note.txt; echo $TIDE ${API_KEY:+with a credential}`), "kept\nhigh with a credential\n")
	contains(t, string(answerOf[json.RawMessage](s, rootToken, "GET", "/templates", nil)), `"prepared"`)
	must(t, branch.Release(ctx))
	if sample == firstSample {
		return // Its sandbox has expired.
	}

	sleeper := s.root.Sandbox(claimed.Sandbox)
	if filesOnly {
		got(sleeper.Reboot(ctx))(t)
	}
	equal(t, "the hibernated sandbox", says(sleeper, "cat note.txt"), "kept\n")
	contains(t, s.ask(rootToken, "GET", "/v1/sandboxes/"+claimed.Sandbox+"/activity", "").body, "/home/user/note.txt")
	must(t, sleeper.Release(ctx))

	dispute := answerOf[vetapi.List[vetapi.Dispute]](s, rootToken, "GET", "/disputes", nil).Items[0]
	equal(t, "the dispute", dispute.Target+": "+dispute.Reason, "npm:tides: It is on its way")
	contains(t, s.ask(rootToken, "GET", "/v1/watches", "").body, "npm:tides")
	contains(t, s.ask(rootToken, "GET", "/v1/tools?q=tides", "").body, dispute.Tool)
	keys := user.write("keys.json", s.ask("", "GET", "/.well-known/jwks.json", "").body)
	audit := user.write("audit.json", s.ask(rootToken, "GET", "/v1/audits/"+dispute.Audit, "").body)
	user.belljar("verify", audit, "--jwks", keys).exits(0, "Valid")
}
