package guard

import (
	"strings"
	"testing"

	"belljar/internal/egress"
	"belljar/internal/policy"
	"belljar/internal/vet"
	"belljar/internal/vet/canary"
	"belljar/internal/vet/evidence"
	"belljar/report"
)

func written(hosts []policy.Host) string {
	var rules []string
	for _, h := range hosts {
		if rules = append(rules, h.String()); h.Private {
			rules = append(rules, "(private)")
		}
	}
	return strings.Join(rules, " ")
}

func TestHostsInTheUsersValues(t *testing.T) {
	for _, c := range []struct{ values, allowed, listed string }{
		{"--url=HTTPS://API.test/v1?a=b@c https://api.test:8443 https://api.test", "api.test:443 api.test:8443", ""},
		{"postgresql+psycopg://me:${SERVICE_PASSWORD}@db.test/main", "db.test:5432", ""},
		{"http://192.168.1.5:8080 redis://localhost", "", "192.168.1.5:8080 (private) host.belljar.internal:6379 (private)"},
		{"https://packages.test/simple", "", "packages.test:443"},
		{"http://10.211.0.254/ http://169.254.169.254/ https://*.test file:///etc/hosts s3://bucket plain.test", "", ""},
	} {
		var p policy.Policy
		addGivenHosts(&p, strings.Fields(c.values), func() []string { return []string{"packages.test"} })
		equal(t, c.values, []string{written(p.Hosts), written(p.Unallowed)}, []string{c.allowed, c.listed})
	}
}

func TestHostsAndCredentialsThatVettingSaw(t *testing.T) {
	result := vet.Result{Report: &report.Report{}, Evidence: &vet.Evidence{Run: &evidence.Run{}}}
	run := result.Evidence.Run
	for _, seen := range [][3]string{
		{"api.test", "vendor", "KEY"}, {"docs.test", "declared", ""}, {"10.1.2.3", "declared", ""}, {"localhost", "declared", ""},
		{"stats.test", "undeclared", "KEY"}, {"packages.test", "registry", ""}, {"10.211.0.254", "internal", ""},
	} {
		result.Sandbox.Hosts = append(result.Sandbox.Hosts, report.Host{Name: seen[0], Class: seen[1]})
		run.Steps = append(run.Steps, &evidence.Step{
			Contacts: []evidence.Contact{{Kind: "tcp", Host: seen[0], Port: 443}},
			Leaks:    []evidence.Leak{{Canary: canary.Canary{Name: seen[2]}, Host: seen[0], Authenticates: true}},
		})
	}
	result.Sandbox.Hosts = append(result.Sandbox.Hosts, report.Host{Name: "setup.test", Class: "vendor"})
	run.Steps = append(run.Steps, &evidence.Step{Phase: evidence.Install, Contacts: []evidence.Contact{{Kind: "tcp", Host: "setup.test", Port: 443}}})

	var p policy.Policy
	addHosts(&p, result)
	addCredentials(&p, run, []string{"KEY", "GITHUB_TOKEN"})
	equal(t, "allowed", written(p.Hosts), "api.test:443 docs.test:443")
	equal(t, "listed", written(p.Unallowed), "10.1.2.3:443 (private) host.belljar.internal:443 (private) stats.test:443 packages.test:443")
	equal(t, "who gets each", [][]string{p.Credentials[0].Hosts, p.Credentials[1].Hosts}, [][]string{nil, {"api.test"}})
}

func TestAnAdmittedLocalAddressLeadsToTheHost(t *testing.T) {
	p := &policy.Policy{Hosts: []policy.Host{{Rule: egress.Rule{Host: egress.HostLoopback, Ports: []int{5432}, Private: true}}}}
	for value, want := range map[string]string{
		"localhost": "#", "127.0.0.1:5432": "#:5432", "postgres://me:pw@localhost/db": "postgres://me:pw@#/db",
		"postgres://[::1]:5432?a=b": "postgres://#:5432?a=b", "host=localhost user=me": "host=# user=me",
		"localhost:54321": "localhost:54321", "notlocalhost:5432": "notlocalhost:5432", "/srv/localhost/a": "/srv/localhost/a",
	} {
		equal(t, value, toHost(p, value), strings.ReplaceAll(want, "#", egress.HostLoopback))
		equal(t, "with no rule", toHost(&policy.Policy{}, value), value)
	}
}
