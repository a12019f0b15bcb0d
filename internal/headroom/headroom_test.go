package headroom

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line overrides it.
	m.Run()
}

// fake is a machine with 1024000 bytes, of which 819200 are available.
func fake(own string, groups map[string]string) machine {
	files := fstest.MapFS{
		"proc/meminfo":     {Data: []byte("MemTotal:    1000 kB\nMemFree:  1 kB\nMemAvailable:  800 kB\n")},
		"proc/self/cgroup": {Data: []byte(own + "\n")},
	}
	for name, content := range groups {
		files["sys/fs/cgroup/"+name] = &fstest.MapFile{Data: []byte(content + "\n")}
	}
	return machine{files}
}

func TestMachines(t *testing.T) {
	whole := Amount{1024000, 819200}
	for name, c := range map[string]struct {
		own           string
		groups        map[string]string
		memory, tasks Amount
	}{
		"no cgroups": {"", nil, whole, Amount{}},
		"a login": {"0::/user.slice/user-1000.slice/session-3.scope", map[string]string{
			"user.slice/memory.max": "max", "user.slice/user-1000.slice/session-3.scope/pids.max": "max",
			"user.slice/user-1000.slice/pids.max": "10000", "user.slice/user-1000.slice/pids.current": "700",
		}, whole, Amount{10000, 9300}},
		"a container, full of cached files": {"0::/", map[string]string{
			"memory.max": "1000", "memory.high": "max", "memory.current": "990", "pids.max": "2048", "pids.current": "2050",
			"memory.stat": "anon 90\nfile 850\nshmem 300\ninactive_file 400\nactive_file 150\nslab_reclaimable 50",
		}, Amount{1000, 610}, Amount{2048, 0}},
		"a unit in a slice that others fill": {"0::/a.slice/b:c.service", map[string]string{
			"a.slice/b:c.service/memory.high": "1000", "a.slice/b:c.service/memory.current": "100", "a.slice/memory.max": "5000", "a.slice/memory.current": "4800",
		}, Amount{1000, 200}, Amount{}},
		"a limit above the machine's": {"0::/", map[string]string{"memory.max": "9000000"}, whole, Amount{}},
		"outside its namespace":       {"0::/../other", map[string]string{"memory.max": "1000"}, whole, Amount{}},
		"a container on v1": {"8:pids:/docker/1\n4:memory:/docker/1\n0::/elsewhere", map[string]string{
			"memory/memory.limit_in_bytes": "1000", "memory/memory.usage_in_bytes": "900", "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 200",
			"pids/pids.max": "50", "pids/pids.current": "8",
		}, Amount{1000, 300}, Amount{50, 42}},
		"no limit on v1": {"4:memory:/", map[string]string{"memory/memory.limit_in_bytes": "9223372036854771712"}, whole, Amount{}},
	} {
		if m := fake(c.own, c.groups); m.memory() != c.memory || m.tasks() != c.tasks {
			t.Errorf("%s: memory %v, tasks %v", name, m.memory(), m.tasks())
		}
	}
}

func TestShort(t *testing.T) {
	for a, want := range map[Amount]bool{{}: false, {1000, 100}: false, {1000, 99}: true, {100, 25}: false, {100, 0}: true} {
		if a.Short(100) != want {
			t.Errorf("%v: want %t", a, want)
		}
	}
}

func TestTheTightestAncestorCounts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limits := rapid.SliceOfN(rapid.Int64Range(10, 1000), 1, 6).Draw(t, "limits")
		groups, least := map[string]string{}, limits[0]
		for depth, limit := range limits {
			dir := strings.Repeat("g/", depth)
			groups[dir+"pids.max"], groups[dir+"pids.current"], least = fmt.Sprint(limit), "10", min(least, limit)
		}
		if got := fake("0::/"+strings.Repeat("g/", len(limits)-1), groups).tasks(); got != (Amount{least, least - 10}) {
			t.Fatal(got)
		}
	})
}

func FuzzFiles(f *testing.F) {
	f.Add("0::/a/../b", "1000", "inactive_file 5")
	f.Fuzz(func(t *testing.T, own, limit, stat string) {
		if a := fake(own, map[string]string{"memory.max": limit, "memory.current": "7", "memory.stat": stat}).memory(); a.Left < 0 || a.Left > a.Limit || a.Limit > 1024000 {
			t.Fatal(a)
		}
	})
}
