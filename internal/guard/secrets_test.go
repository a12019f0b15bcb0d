package guard

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belljar/internal/policy"
	"belljar/internal/vet/launch"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

const random = "Zx81kQp0Lm3Vt7Rb2Nc9Wd4Ye6Hf5Ja"

func withVariables(env map[string]string) Server {
	return Server{Lookup: func(name string) (string, bool) { value, ok := env[name]; return value, ok }}
}

func TestASecretUnderAnInnocentName(t *testing.T) {
	for variable, want := range map[string]bool{
		"ACME=" + random: true,
		"SENTRY_DSN=https://8f3a9c1d7b2e4f60a1b2c3d4e5f60718@ingest.test/5": true,
		"HOOK=https://hooks.test/s/" + random:                               true,
		"DATABASE_URL=postgres://me:pw@db.test/main":                        true,
		"SAMPLE_API_KEY=word":                                               true,
		"DATABASE_URL=postgres://me@db.test/main":                           false,
		"BASE_URL=https://d1a2b3c4d5e6f7g8h9.cdn.test/v1":                   false,
		"DATABASE_ID=8f3a9c1d7b2e4f60a1b2c3d4e5f60718":                      false,
		"MODEL=Llama-3.1-405B-Instruct-20241022":                            false,
		"STORE=/tmp/" + random:                                              false,
	} {
		name, value, _ := strings.Cut(variable, "=")
		s := withVariables(map[string]string{name: value})
		if _, passed := s.settings([]string{name})[name]; s.isSecret(name) != want || passed == want {
			t.Errorf("%s: secret is %v, and passed on is %v", variable, s.isSecret(name), passed)
		}
	}
}

func TestMaskArguments(t *testing.T) {
	for line, want := range map[string]string{
		random + " " + random + "x " + random:       "${ACCESS_TOKEN} ${ACCESS_TOKEN_2} ${ACCESS_TOKEN}",
		"--url=https://" + random + "@git.test/r":   "--url=https://${ACCESS_TOKEN}@git.test/r",
		"https://hooks.test/s/" + random + "/mcp":   "https://hooks.test/s/${ACCESS_TOKEN}/mcp",
		"--access-token word " + random:             "--access-token ${ACCESS_TOKEN} ${ACCESS_TOKEN_2}",
		"${ACCESS_TOKEN} " + random:                 "${ACCESS_TOKEN} ${ACCESS_TOKEN_2}",
		"--page-id " + random + " --level=debug -v": "--page-id " + random + " --level=debug -v",
	} {
		if masked, _ := maskArguments(strings.Fields(line)); strings.Join(masked, " ") != want {
			t.Errorf("%s became %q, want %s", line, masked, want)
		}
	}
}

func checkMaskingLosesNothing(fail func(...any), args []string) {
	masked, secrets := maskArguments(args)
	var pairs []string
	for name, value := range secrets {
		pairs = append(pairs, launch.SecretRef(name), value)
	}
	for i, arg := range masked {
		if back := strings.NewReplacer(pairs...).Replace(arg); back != args[i] {
			fail(args[i], "came back as", back)
		}
	}
}

func TestMaskingLosesNothing(t *testing.T) {
	piece := rapid.SampledFrom([]string{random, "a1b2c3d4e5f6g7h8", "https://", "@", ":", "/", "=", "?key=", "--token", "--", "x", "${ACCESS_TOKEN}", " "})
	rapid.Check(t, func(t *rapid.T) {
		checkMaskingLosesNothing(t.Fatal, strings.Fields(strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")))
	})
}

func FuzzMaskArguments(f *testing.F) {
	f.Add("--url=https://" + random + "@git.test/r " + random)
	f.Fuzz(func(t *testing.T, line string) { checkMaskingLosesNothing(t.Fatal, strings.Fields(line)) })
}

func TestWhatAPolicyCallsACredentialIsNeverASetting(t *testing.T) {
	server := withVariables(map[string]string{"PHRASE": "open sesame", "UNITS": "metres"})
	s := &session{server: server, given: server.given()}
	p := s.withGiven(&policy.Policy{Variables: []string{"PHRASE", "UNITS"}, Credentials: []policy.Credential{{Name: "PHRASE"}}})
	if !slices.Equal(p.Variables, []string{"UNITS"}) {
		t.Errorf("a run passes on %q", p.Variables)
	}
	server.credentials = []string{"PHRASE"}
	if value, passed := server.settings([]string{"PHRASE"})["PHRASE"]; passed {
		t.Errorf("an update's vetting is given %q", value)
	}
}
