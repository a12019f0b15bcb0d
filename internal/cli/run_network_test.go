package cli

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belljar/internal/egress"
	"belljar/internal/policy"
)

func TestNoNetworkUnlessAsked(t *testing.T) {
	if n, err := (networkOptions{}).prepare(nil, nil); n != nil || err != nil {
		t.Errorf("got %v, %v", n, err)
	}
}

func TestASecretAllowsOnlyHostsThatNoRuleHasNamed(t *testing.T) {
	t.Setenv("KEY", "made-up-value")
	n, err := networkOptions{hosts: []string{"GET *.a.test:8443"}, secrets: []string{"KEY=api.a.test,b.test", "KEY=c.test"}}.prepare(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range [][2]string{
		{"version: 1", "GET *.a.test:8443; b.test:443; c.test:443"},
		{"hosts: [GET b.test]", "GET b.test; GET *.a.test:8443; c.test:443"},
		{"version: 1", "GET *.a.test:8443; c.test:443"},
	} {
		file, _ := policy.Parse([]byte(step[0]))
		p, env, err := n.resolve(file)
		var rules []string
		for _, rule := range p.Rules {
			rules = append(rules, rule.String())
		}
		if strings.Join(rules, "; ") != step[1] || !slices.Equal(env, n.env) || len(env) != 1 || err != nil {
			t.Errorf("with %q: got %q, %q, %v", step[0], rules, env, err)
		}
	}
}

func checkSecret(t rapid.TB, arg string) {
	c, err := parseSecret(arg)
	if err != nil {
		if name, _, _ := strings.Cut(arg, "="); strings.Contains(strings.ReplaceAll(err.Error(), name, ""), "made-up") {
			t.Errorf("%q: %v", arg, err)
		}
		return
	}
	p := egress.Policy{Credentials: []egress.Credential{{Name: c.Name, Hosts: c.Hosts, Placeholder: "a-placeholder", Value: "made-up"}}}
	if err := p.Check(); err != nil || !strings.HasPrefix(arg, c.Name+"=") {
		t.Errorf("%q: got %v, %v", arg, c, err)
	}
}

func TestAnySecretFlag(t *testing.T) {
	t.Setenv("KEY", "made-up")
	rapid.Check(t, func(t *rapid.T) {
		checkSecret(t, rapid.StringMatching(`(KEY|K)?=?(made-up|a\.test|\*\.?|,|:443){0,3}`).Draw(t, "secret"))
	})
}

func FuzzParseSecret(f *testing.F) {
	f.Setenv("KEY", "made-up")
	f.Add("KEY=a.test,*.b.test")
	f.Fuzz(func(t *testing.T, arg string) { checkSecret(t, arg) })
}

func TestFlagsThatARefusalOffers(t *testing.T) {
	for want, d := range map[string]egress.Decision{
		"--allow-host 'POST a.test:443'":                       {Host: "a.test", Rule: "POST a.test:443"},
		"--admit 10.0.0.1":                                     {Host: "a.test", Rule: "a.test:443", Address: "10.0.0.1", Private: true},
		"--allow-host '[fd00::1]:22' --admit fd00::1":          {Host: "fd00::1", Rule: "[fd00::1]:22", Address: "fd00::1", Private: true},
		"--allow-host host.belljar.internal --admit 127.0.0.1": {Host: egress.HostLoopback, Rule: egress.HostLoopback, Private: true},
		"": {Host: "a", Rule: "$(id)';.test", Address: "`id`", Private: true},
	} {
		if got := strings.Join(flagsToAllow(d), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
