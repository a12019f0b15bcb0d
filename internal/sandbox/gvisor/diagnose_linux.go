package gvisor

import (
	"fmt"
	"os"
	"strings"

	"belljar/internal/headroom"
)

// Obstacles lists the known ones that apply to this user. Only starting a sandbox shows for sure.
func Obstacles() []Obstacle {
	self, _ := os.Executable()
	return append(crowded(headroom.Tasks(), headroom.Memory()), obstacles(os.Geteuid() == 0, self, func(path string) string {
		data, _ := os.ReadFile(path)
		return strings.TrimSpace(string(data))
	})...)
}

// crowded blames a limit only where too little is left under it for one sandbox.
func crowded(tasks, memory headroom.Amount) (found []Obstacle) {
	if tasks.Limit > 0 && tasks.Left < 100 {
		found = append(found, Obstacle{
			fmt.Sprintf("a cgroup allows %d processes and threads, and only %d more can start", tasks.Limit, tasks.Left),
			"raise the container's --pids-limit, or TasksMax of the systemd unit or slice",
		})
	}
	if memory.Limit > 0 && memory.Left < 64<<20 {
		found = append(found, Obstacle{
			fmt.Sprintf("only %d of %d MiB of memory are left", memory.Left>>20, memory.Limit>>20),
			"free some, or raise the container's --memory, or MemoryMax of the systemd unit or slice",
		})
	}
	return found
}

func obstacles(root bool, self string, read func(path string) string) []Obstacle {
	var found []Obstacle
	for _, s := range []struct {
		path, bad string
		rootToo   bool
		Obstacle
	}{
		{"/proc/sys/user/max_user_namespaces", "0", true, Obstacle{
			"user namespaces are turned off",
			"sudo sysctl -w user.max_user_namespaces=15000",
		}},
		{"/proc/sys/kernel/unprivileged_userns_clone", "0", false, Obstacle{
			"this system does not let ordinary users create user namespaces",
			"sudo sysctl -w kernel.unprivileged_userns_clone=1",
		}},
		{"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1", false, Obstacle{
			"AppArmor limits user namespaces to programs with a profile, as on Ubuntu 24.04 and later",
			`echo 'abi <abi/4.0>, profile belljar "` + self + `" flags=(unconfined) { userns, }' | ` +
				"sudo tee /etc/apparmor.d/belljar && sudo apparmor_parser -r /etc/apparmor.d/belljar",
		}},
		{"/proc/sys/kernel/yama/ptrace_scope", "3", true, Obstacle{
			"ptrace is turned off, and gVisor needs it to set up its guests",
			"set kernel.yama.ptrace_scope to 1 in /etc/sysctl.d, and reboot",
		}},
	} {
		if (!root || s.rootToo) && read(s.path) == s.bad {
			found = append(found, s.Obstacle)
		}
	}
	if strings.Contains(read("/proc/self/status"), "Seccomp:\t2") {
		found = append(found, Obstacle{
			"a seccomp filter, such as a container's, may forbid new namespaces",
			"run belljar outside the container, or start the container with --privileged",
		})
	}
	return found
}

// explain puts the likely cause of a failed start before gVisor's own words.
func explain(failure string) string {
	// This is how the kernel refuses one namespace too many, which must not pass for a full disk.
	failure = strings.Replace(failure, "/proc/self/exe: no space left on device", "/proc/self/exe: no more namespaces are allowed", 1)
	if found := Obstacles(); len(found) > 0 {
		return found[0].Cause + " (" + failure + ")"
	}
	return failure
}
