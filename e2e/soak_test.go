//go:build soak

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"belljar/client"
	"belljar/internal/api"
)

const soakConfig = "log: warn\nvetting: {rate: 60/second}\npools:\n  default: {warm: 2, memory: 256M}\n"

// gauge is a column of the series, and how far it may rise between the start and the end.
type gauge struct {
	name string
	// slack is for noise. Only the databases grow by design: with the usage journal, and the tools' history.
	slack, perEntry, perScan int
}

func gauges() []gauge {
	return []gauge{
		{name: "memory", slack: 12 << 10}, {name: "heap", slack: 3 << 10}, {name: "goroutines", slack: 4}, {name: "descriptors", slack: 4},
		// The resident keeps spare stubs, for as many programs as it has run at once.
		{name: "processes", slack: 8}, {name: "mounts"}, {name: "cgroups"},
		{name: "files", slack: 2}, {name: "home", slack: 256}, {name: "cache", slack: 256},
		// SQLite empties a log when it reaches 4 MiB, and each of the two databases has one.
		{name: "wal", slack: 8 << 10}, {name: "databases", slack: 1 << 10, perEntry: 1, perScan: 32},
	}
}

func TestSoakStaysFlat(t *testing.T) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("SOAK"), "20m"))
	if err != nil || length < time.Minute {
		t.Fatalf("SOAK is %q; give a minute or more, like SOAK=2m", os.Getenv("SOAK"))
	}
	s := newSoak(t)
	rounds := max(8, int(length/time.Minute))
	for range rounds {
		s.round(length / time.Duration(rounds))
	}
	fmt.Println("steps:", s.steps)
	for _, kind := range soakSteps() {
		if s.steps[kind.name] == 0 {
			t.Errorf("no step was a %s; soak for longer", kind.name)
		}
	}
	for name, rise := range grown(s.series) {
		t.Errorf("%s grew by %d", name, rise)
	}
	s.stop()
	fmt.Printf("the server logged:\n%.6000s", &s.stderr)
}

// What a client forgets looks just as a leak of the server's would.
func TestSoakNoticesALeak(t *testing.T) {
	s := newSoak(t)
	for range 8 {
		box := got(s.root.Claim(t.Context(), api.Claim{TTL: 3600}))(t)
		got(box.Checkpoint(t.Context()))(t)
		s.round(0)
	}
	contains(t, fmt.Sprint(grown(s.series)), "goroutines", "descriptors", "processes", "files", "home")
}

// grown compares the medians of the series' second and last quarters. In the first, caches fill.
func grown(series []vitals) map[string]int {
	quarter := len(series) / 4
	median := func(part []vitals, name string) int {
		return slices.Sorted(slices.Values(fieldOf(part, func(v vitals) int { return v[name] })))[len(part)/2]
	}
	rise := func(name string) int {
		return median(series[len(series)-quarter:], name) - median(series[quarter:2*quarter], name)
	}
	found := map[string]int{}
	for _, g := range gauges() {
		if rise(g.name) > g.slack+g.perEntry*rise("entries")+g.perScan*rise("scans") {
			found[g.name] = rise(g.name)
		}
	}
	return found
}

type soak struct {
	*daemon
	began time.Time
	// resident lives as long as the server, so that what piles up for one sandbox shows too.
	resident *client.Sandbox
	users    []*soakUser
	series   []vitals
	// entries is the number of the last entry of the usage journal that was read.
	entries int64

	mu    sync.Mutex
	steps map[string]int
}

func newSoak(t *testing.T) *soak {
	m := machineWith(t, newRegistry(t))
	m.registry.publishNPM(files{"package.json": manifest("helper")})
	m.registry.publishNPM(nodeServer(countingServer, object{"dependencies": object{"helper": "1.0.0"}}))
	m.write("state/server.yaml", soakConfig)
	// Unlike other commands, this one outlasts our patience.
	p := m.command()
	p.Cmd = exec.CommandContext(t.Context(), p.Path, "serve", "--listen", "127.0.0.1:0")
	p.Dir, p.Env, p.Stdout, p.Stderr = m.dir, append(slices.Clip(m.env), "BELLJAR_TOKEN="+rootToken), &p.stdout, &p.stderr
	s := &soak{daemon: p.serving(), began: time.Now(), steps: map[string]int{}}
	s.resident = got(s.root.Claim(t.Context(), api.Claim{TTL: 3600}))(t)
	seed := got(strconv.ParseUint(cmp.Or(os.Getenv("BELLJAR_E2E_SEED"), "1"), 10, 64))(t)
	for i := range 2 {
		s.users = append(s.users, newSoakUser(s, seed, i))
	}
	fmt.Printf("seed %d; sizes are in KiB\n%7s %7s %7s", seed, "time", "entries", "scans")
	for _, g := range gauges() {
		fmt.Printf(" %11s", g.name)
	}
	fmt.Println()
	return s
}

// round works for a while, has the users give everything back, and then takes a sample.
func (s *soak) round(length time.Duration) {
	var users sync.WaitGroup
	for _, user := range s.users {
		users.Go(func() { user.work(length) })
	}
	if users.Wait(); s.m.Failed() {
		s.m.Fatalf("the server logged:\n%.6000s", &s.stderr)
	}
	got(s.resident.Update(s.m.Context(), api.Update{TTL: 3600}))(s.m.T)
	for entry, err := range s.root.Usage(s.m.Context(), s.entries) {
		s.entries = got(entry, err)(s.m.T).Sequence
	}
	v := s.atRest()
	v["entries"], v["scans"] = int(s.entries), s.steps["scan"]
	s.series = append(s.series, v)
	fmt.Printf("%7s %7d %7d", time.Since(s.began).Round(time.Second), v["entries"], v["scans"])
	for _, g := range gauges() {
		fmt.Printf(" %11d", v[g.name])
	}
	fmt.Println()
}

// atRest waits for a full pool, and for a second in which nothing is started or tidied away.
func (s *soak) atRest() (v vitals) {
	s.root.Close()
	s.until("the pool was full", func() bool {
		return strings.Contains(string(got(s.root.Metrics(s.m.Context()))(s.m.T)), `belljar_pool_ready{pool="default"} 2`)
	})
	second := time.Tick(time.Second)
	s.until("it came to rest", func() bool {
		before := s.footprint()
		<-second
		v = s.footprint()
		before["memory"], before["heap"], before["goroutines"] = v["memory"], v["heap"], v["goroutines"]
		return maps.Equal(before, v)
	})
	return v
}
