package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// vitals is what a server holds at one moment, by the name of a gauge. Sizes are in KiB.
type vitals map[string]int

// vitals looks at the server's own process, which is cheap.
func (s *daemon) vitals() vitals {
	s.m.Helper()
	self := fmt.Sprint("/proc/", s.Process.Pid)
	status := string(got(os.ReadFile(self + "/status"))(s.m.T))
	metrics := string(got(s.root.Metrics(s.m.Context()))(s.m.T))
	return vitals{
		"heap":        s.numberAfter("belljar_heap_bytes", metrics) >> 10,
		"memory":      s.numberAfter("RssAnon:", status),
		"goroutines":  s.numberAfter("belljar_goroutines", metrics),
		"descriptors": len(got(os.ReadDir(self + "/fd"))(s.m.T)),
	}
}

func (s *daemon) numberAfter(name, text string) int {
	s.m.Helper()
	found := regexp.MustCompile(`(?m)^` + name + `\s+(\d+)`).FindStringSubmatch(text)
	if found == nil {
		s.m.Fatalf("there is no %s in:\n%.3000s", name, text)
	}
	return built(strconv.Atoi(found[1]))
}

// footprint adds to the vitals what the server holds of the machine.
func (s *daemon) footprint() vitals {
	s.m.Helper()
	v, cgroups := s.vitals(), map[string]bool{}
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		exe, _ := os.Readlink(dir + "/exe")
		stat, _ := os.ReadFile(dir + "/stat")
		if exe == s.m.path("belljar") {
			if groups, err := os.ReadFile(dir + "/cgroup"); err == nil {
				cgroups[string(groups)] = true
			}
		} else if strings.Contains(string(stat), fmt.Sprintf(") Z %d ", s.Process.Pid)) {
			v["processes"]++ // A child that was never waited for.
		}
	}
	v["processes"] += len(s.m.processes())
	v["cgroups"] = len(cgroups)
	v["mounts"] = strings.Count(string(got(os.ReadFile(fmt.Sprint("/proc/", s.Process.Pid, "/mountinfo")))(s.m.T)), s.m.dir)
	for folder, gauge := range map[string]string{"state": "home", "home": "home", "cache": "cache", "tmp": "cache"} {
		_ = filepath.Walk(s.m.path(folder), func(path string, info fs.FileInfo, err error) error {
			if err != nil {
				return nil //nolint:nilerr // It has just been removed.
			}
			size := int(info.Size() >> 10)
			switch v["files"]++; {
			case strings.HasSuffix(path, ".db"):
				v["databases"] += size
			case strings.HasSuffix(path, ".db-wal"):
				v["wal"] += size
			default:
				v[gauge] += size
			}
			return nil
		})
	}
	return v
}
