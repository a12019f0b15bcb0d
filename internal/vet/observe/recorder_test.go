package observe

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"belljar/internal/gateway"
	"belljar/internal/sandbox"
	"belljar/internal/vet/canary"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/launch"
)

var token = canary.New([32]byte{}, "GITHUB_TOKEN")

// recording returns a recorder that watches for token, in its first step.
func recording() (*recorder, *evidence.Step) {
	r := newRecorder()
	r.watchFor([]canary.Canary{token})
	return r, r.enter(&evidence.Step{Phase: evidence.Start})
}

func send(r *recorder, records ...gateway.Record) {
	for _, record := range records {
		record.At = time.Now()
		r.traffic(record)
	}
}

func TestLeaks(t *testing.T) {
	type records = []gateway.Record
	request := func(head, body string) gateway.Record {
		parsed, _ := parse(head)
		return gateway.Record{Kind: gateway.HTTP, Host: "a.test", Conn: 1, Request: parsed, Data: []byte(body)}
	}
	raw := func(kind gateway.Kind, conn uint64) gateway.Record {
		return gateway.Record{Kind: kind, Host: "a.test", Conn: conn, Data: []byte(token.Value)}
	}
	bearer, inHex := request("GET /\nAuthorization: Bearer "+token.Value, ""), hex.EncodeToString([]byte(token.Value))
	var series records
	for piece := range slices.Chunk([]byte(inHex), 10) {
		lookup := gateway.Record{Kind: gateway.DNS, Host: fmt.Sprintf("%d.%s.a.test", len(series), piece)}
		series = append(series, lookup, lookup) // For each kind of address.
	}
	for name, c := range map[string]struct {
		records records
		want    []string
	}{
		"none":                 {records{request("POST /", "GITHUB_TOKEN=ghp_")}, nil},
		"a bearer":             {records{bearer}, []string{"a.test authenticates"}},
		"a login":              {records{request("GET /\nAuthorization: Basic "+base64.StdEncoding.EncodeToString([]byte("a:"+token.Value)), "")}, []string{"a.test authenticates"}},
		"a disguised bearer":   {records{request("GET /\nAuthorization: "+inHex, "")}, []string{"a.test"}},
		"a bearer and a body":  {records{bearer, request("POST /", token.Value)}, []string{"a.test authenticates", "a.test"}},
		"a fronted request":    {records{request("POST /\nHost: B.test.:443", token.Value)}, []string{"a.test", "b.test"}},
		"a request's bytes":    {records{raw(gateway.Wire, 1), bearer}, []string{"a.test authenticates"}},
		"unparsed bytes":       {records{bearer, raw(gateway.Wire, 2)}, []string{"a.test authenticates", "a.test"}},
		"a stream":             {records{raw(gateway.Stream, 1)}, []string{"a.test"}},
		"a datagram":           {records{raw(gateway.UDP, 0)}, []string{"a.test"}},
		"a ping":               {records{raw(gateway.ICMP, 0)}, []string{"a.test"}},
		"a message":            {records{raw(gateway.WebSocket, 1)}, []string{"a.test"}},
		"a server name":        {records{{Kind: gateway.TLS, Host: inHex}}, []string{inHex}},
		"one name counts once": {records{{Kind: gateway.DNS, Host: inHex + ".a.test"}}, []string{inHex + ".a.test"}},
		"a series of names":    {series, []string{"a.test"}},
	} {
		r, step := recording()
		send(r, c.records...)
		r.finish()
		var got []string
		for _, leak := range step.Leaks {
			line := leak.Host
			if leak.Authenticates {
				line += " authenticates"
			}
			got = append(got, line)
		}
		if !slices.Equal(got, c.want) || len(r.gaps) > 0 {
			t.Errorf("%s: got %q, and the gaps %q", name, got, r.gaps)
		}
	}
}

func TestALateRecordKeepsItsStep(t *testing.T) {
	r, first := recording()
	second := r.enter(&evidence.Step{Phase: evidence.Calling})
	r.enter(first)
	began := time.Now()
	for i := range r.marks[1:] {
		r.marks[i+1].at = began.Add(time.Duration(i) * time.Second)
	}
	for _, at := range []int{2500, 1500, 500} {
		r.traffic(gateway.Record{Kind: gateway.DNS, Host: fmt.Sprint(at), At: began.Add(time.Duration(at) * time.Millisecond)})
	}
	if a, b := r.hostsOf(first), r.hostsOf(second); !slices.Equal(a, []string{"2500", "500"}) || !slices.Equal(b, []string{"1500"}) || len(r.steps) != 2 {
		t.Errorf("got %q and %q, in %d steps", a, b, len(r.steps))
	}
}

func TestEveryLimitLeavesAGap(t *testing.T) {
	for name, overflow := range map[string]func(*recorder){
		"the gateway's": func(r *recorder) { send(r, gateway.Record{Kind: gateway.Lost, Why: "too much"}) },
		"the monitor's": func(r *recorder) { r.changed(sandbox.Changes{Incomplete: "too much"}) },
		"writes":        func(r *recorder) { r.changed(sandbox.Changes{Files: make([]sandbox.Change, maxWrites+1)}) },
		"searching": func(r *recorder) {
			r.searched = maxSearched
			r.find([]byte("a"))
		},
		"hosts": func(r *recorder) {
			for i := range maxHosts + 1 {
				send(r, gateway.Record{Kind: gateway.TCP, Host: fmt.Sprint(i)})
			}
		},
		"processes": func(r *recorder) {
			for range maxProcesses + 1 {
				r.event(sandbox.Event{Exec: &sandbox.Exec{}})
			}
		},
	} {
		r, _ := recording()
		if overflow(r); len(r.gaps) != 1 || !strings.HasPrefix(r.gaps[0], "Evidence was lost") {
			t.Errorf("%s: got %q", name, r.gaps)
		}
	}
}

func TestAFloodHidesNeitherAHostNorALeak(t *testing.T) {
	r, step := recording()
	var flood sync.WaitGroup
	for _, host := range []string{"a.test", "b.test"} {
		flood.Go(func() {
			for port := range maxContacts {
				send(r, gateway.Record{Kind: gateway.TCP, Host: host, Port: port})
			}
		})
	}
	flood.Wait()
	send(r, gateway.Record{Kind: gateway.UDP, Host: "c.test", Data: []byte(token.Value)})
	if len(r.hostsOf(step)) != 3 || len(step.Leaks) != 1 || len(r.gaps) != 1 || len(step.Contacts) > maxContacts+maxHosts {
		t.Errorf("got %q, %d leaks, and the gaps %q", r.hostsOf(step), len(step.Leaks), r.gaps)
	}
}

func TestWhatIsNotTheTargetsDoing(t *testing.T) {
	r, step := recording()
	send(r, gateway.Record{Kind: gateway.DNS, Host: "2.0.211.10.in-addr.arpa"})
	r.event(sandbox.Event{Exec: &sandbox.Exec{Path: "/usr/bin/node", ByAgent: true}})
	r.event(sandbox.Event{Exec: &sandbox.Exec{Path: "/usr/bin/curl", Argv: []string{"ls", "a b", ""}}})
	if !slices.Equal(step.Processes, []string{`/usr/bin/curl "a b" ""`}) || len(step.Contacts) > 0 {
		t.Errorf("got %q and %v", step.Processes, step.Contacts)
	}
}

func TestATimerKeepsItsStep(t *testing.T) {
	var all timers
	first, second := new(evidence.Step), new(evidence.Step)
	all.owner(sandbox.Timer{Due: time.Second}, first)
	if all.owner(sandbox.Timer{Due: time.Second + time.Millisecond}, second) != first || all.owner(sandbox.Timer{Due: 2 * time.Second}, second) != second {
		t.Error("a timer went to the wrong step")
	}
	if late := (sandbox.Timer{Due: 1080 * time.Millisecond, In: time.Second}); all.owner(late, second) != first {
		t.Error("a timer that was set again late was taken for a new one")
	}
	if all.owner(sandbox.Timer{Thread: 2, Due: time.Second}, second) != second {
		t.Error("another thread's timer was taken for the first")
	}
}

func TestCanariesAreWatchedForAndNotReported(t *testing.T) {
	o := &observer{recorder: newRecorder()}
	o.Credentials = func() []string { return []string{"ACME_API_KEY", "GITHUB_TOKEN"} }
	o.plantCanaries()
	command := o.command([]string{"acme"}, launch.Attempt{
		Args: []string{"--token=${TOKEN}"}, Secrets: map[string]string{"TOKEN": "", launch.OwnSecrets: "ak_"},
	})
	if diff := cmp.Diff([][]string{{"acme", "--token=${TOKEN}"}, {"ACME_API_KEY", "GITHUB_TOKEN"}}, [][]string{o.run.Command, o.run.Credentials}); diff != "" {
		t.Error(diff)
	}
	env := strings.Join(command.Env, " ")
	if !strings.Contains(env, "ACME_API_KEY=ak_") || !strings.Contains(env, "GITHUB_TOKEN="+token.Value) || strings.Contains(env, "ACME_URL") {
		t.Errorf("got %s", env)
	}
	if all, given := o.find([]byte(env)), o.find([]byte(command.Argv[1])); len(all) != len(canary.Always())+2 || len(given) != 1 {
		t.Errorf("found %d in the variables, and %d in the argument", len(all), len(given))
	}
}
