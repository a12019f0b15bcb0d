// Package headroom says how much memory and how many tasks this process and its children may still
// take. In a container or a systemd unit that is set by cgroups, of which /proc/meminfo knows nothing.
// It only reads them, so it needs neither root nor delegation.
package headroom

import (
	"io/fs"
	"iter"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Amount is the least of all limits, and the least that is left under any. The zero value has no known limit.
type Amount struct{ Limit, Left int64 }

// Short says whether less is left than spare, or than a quarter of a limit that is too small to spare that.
func (a Amount) Short(spare int64) bool { return a.Limit > 0 && a.Left < min(spare, a.Limit/4) }

func (a *Amount) narrow(limit, left int64) {
	if a.Limit == 0 {
		a.Limit, a.Left = limit, left
	}
	a.Limit, a.Left = min(a.Limit, limit), max(min(a.Left, left), 0)
}

// Memory is in bytes. Cached files count as free, and swap does not count.
func Memory() Amount { return machine{os.DirFS("/")}.memory() }

// Tasks counts processes and threads.
func Tasks() Amount { return machine{os.DirFS("/")}.tasks() }

type machine struct{ root fs.FS }

// unlimited is below what cgroup v1 writes for no limit, and above any machine.
const unlimited = 1 << 60

func (m machine) memory() (a Amount) {
	info := m.read("proc/meminfo")
	if total := keyed(info, "MemTotal:"); total > 0 && strings.Contains(info, "MemAvailable:") {
		a.narrow(total<<10, keyed(info, "MemAvailable:")<<10)
	}
	for dir, v1 := range m.groups("memory") {
		// Past memory.high a group is not killed, but all but stopped.
		limits, usage, cached := []string{"memory.max", "memory.high"}, "memory.current", []string{"inactive_file", "active_file", "slab_reclaimable"}
		if v1 {
			limits, usage, cached = []string{"memory.limit_in_bytes"}, "memory.usage_in_bytes", []string{"total_inactive_file", "total_active_file"}
		}
		for _, name := range limits {
			if limit := m.number(dir, name); limit > 0 {
				left, stat := limit-m.number(dir, usage), m.read(dir+"/memory.stat")
				for _, key := range cached {
					left += keyed(stat, key)
				}
				a.narrow(limit, min(left, limit))
			}
		}
	}
	return a
}

func (m machine) tasks() (a Amount) {
	for dir := range m.groups("pids") {
		if limit := m.number(dir, "pids.max"); limit > 0 {
			a.narrow(limit, limit-m.number(dir, "pids.current"))
		}
	}
	return a
}

// groups yields the folders of our cgroup and its ancestors, whose limits all apply, and whether they
// are of v1. A container may have its own group mounted as the top, and the folders below are then missing.
func (m machine) groups(controller string) iter.Seq2[string, bool] {
	const mount = "sys/fs/cgroup"
	var own string
	top := mount
	for line := range strings.Lines(m.read("proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		switch {
		case len(fields) < 3:
		case slices.Contains(strings.Split(fields[1], ","), controller):
			top, own = mount+"/"+controller, fields[2]
		case fields[1] == "" && top == mount:
			own = fields[2]
		}
	}
	return func(yield func(string, bool) bool) {
		// A group outside our cgroup namespace starts with /.., and none that we can see holds us.
		if !path.IsAbs(own) || strings.HasPrefix(own+"/", "/../") {
			return
		}
		for dir := path.Clean(own); yield(path.Join(top, dir), top != mount) && dir != "/"; {
			dir = path.Dir(dir)
		}
	}
}

// read gives "" for a file that is missing, as those of a controller are where it is not enabled.
func (m machine) read(name string) string {
	data, _ := fs.ReadFile(m.root, name)
	return string(data)
}

func (m machine) number(dir, name string) int64 { return parse(m.read(dir + "/" + name)) }

// keyed finds the number after a key, in a file of one key to a line.
func keyed(file, key string) int64 {
	for line := range strings.Lines(file) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == key {
			return parse(fields[1])
		}
	}
	return 0
}

// parse gives 0 for "max", and for any other way to say that there is no limit.
func parse(s string) int64 {
	n, err := strconv.ParseInt(strings.TrimSpace(s), 10, 64)
	if err != nil || n < 0 || n >= unlimited {
		return 0
	}
	return n
}
