package gvisor

import (
	"strings"
	"testing"

	"belljar/internal/headroom"
)

func TestObstacles(t *testing.T) {
	for _, c := range []struct {
		path, value, remedy string
		rootToo             bool
	}{
		{"/proc/sys/user/max_user_namespaces", "0", "max_user_namespaces=", true},
		{"/proc/sys/user/max_user_namespaces", "15000", "", false},
		{"/proc/sys/kernel/unprivileged_userns_clone", "0", "userns_clone=1", false},
		{"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1", `"/opt/belljar"`, false},
		{"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0", "", false},
		{"/proc/sys/kernel/yama/ptrace_scope", "3", "ptrace_scope", true},
		{"/proc/sys/kernel/yama/ptrace_scope", "1", "", false},
		{"/proc/self/status", "Name:\tbelljar\nSeccomp:\t2", "container", true},
		{"/proc/self/status", "Seccomp:\t0\nSeccomp_filters:\t2", "", false},
	} {
		for root, want := range map[bool]bool{false: c.remedy != "", true: c.rootToo} {
			got := obstacles(root, "/opt/belljar", func(path string) string { return map[string]string{c.path: c.value}[path] })
			if (len(got) > 0) != want || want && !strings.Contains(got[0].Remedy, c.remedy) {
				t.Errorf("%s is %q, root %t: got %v", c.path, c.value, root, got)
			}
		}
	}
}

func TestOnlyALimitThatIsNearIsAnObstacle(t *testing.T) {
	if got := crowded(headroom.Amount{}, headroom.Amount{Limit: 1 << 30, Left: 1 << 29}); got != nil {
		t.Error(got)
	}
	got := crowded(headroom.Amount{Limit: 50, Left: 40}, headroom.Amount{Limit: 1 << 30, Left: 1 << 20})
	if len(got) != 2 || !strings.Contains(got[0].Remedy, "TasksMax") || !strings.Contains(got[1].Cause, "1 of 1024 MiB") {
		t.Error(got)
	}
}
