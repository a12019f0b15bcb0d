package fleet

import (
	"cmp"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"belljar/internal/api"
	"belljar/internal/sandbox"
	"belljar/internal/text"
)

// Limits on what a caller asks for.
const (
	defaultLease = 5 * time.Minute
	maxLease     = 24 * time.Hour
	maxLabels    = 64
	maxLabel     = 256
	maxEnvBytes  = 256 << 10
	maxVolumes   = 16
	maxName      = 63
)

func invalid(format string, args ...any) error { return api.Errorf(api.Invalid, format, args...) }

func checkClaim(c api.Claim) error {
	if c.Checkpoint != "" && c.Template != "" {
		return invalid("a claim names a checkpoint or a template, not both")
	}
	if c.FilesOnly && c.Checkpoint == "" && c.Template == "" {
		return invalid("a claim for only the files must name the checkpoint or the template that has them")
	}
	return cmp.Or(checkLease(c.TTL), checkIdle(c.Idle), checkMachine(c.Memory, c.CPUs), checkLabels(c.Labels), checkEnv(c.Env), checkAttachments(c.Volumes))
}

func checkLease(ttl api.Seconds) error {
	if ttl < 0 || ttl.Duration() > maxLease {
		return invalid("a lease lasts up to 24 hours, not %g seconds; renew it to keep a sandbox longer", ttl)
	}
	return nil
}

func checkIdle(idle api.Seconds) error {
	if idle != 0 && idle < 1 {
		return invalid("the idle time is at least 1 second, or 0 for never")
	}
	return nil
}

func checkMachine(memory int64, cpus int) error {
	if memory != 0 && (memory < sandbox.MinMemory || memory > sandbox.MaxMemory) {
		return invalid("a sandbox's memory is from 64 MiB to 1 TiB, not %d bytes", memory)
	}
	if cpus < 0 || cpus > runtime.NumCPU() {
		return invalid("this node has %s, so a sandbox cannot have %d", text.Count(runtime.NumCPU(), "CPU"), cpus)
	}
	return nil
}

func checkLabels(labels map[string]string) error {
	for key, value := range labels {
		if key == "" || strings.Contains(key, "=") || len(key) > maxLabel || len(value) > maxLabel || text.Line(key+value) != key+value {
			return invalid("the label %.80q will not do: a key has no =, and a key or a value is one line of at most %d bytes", key, maxLabel)
		}
	}
	return nil
}

func checkEnv(env map[string]string) error {
	for name, value := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			return invalid("the variable %.80q will not do: a name has no =, and neither a name nor a value a zero byte", name)
		}
	}
	return nil
}

// checkSize bounds what a sandbox gathers over several calls.
func checkSize(r record) error {
	size := 0
	for name, value := range r.Env {
		size += len(name) + len(value)
	}
	if len(r.Labels) > maxLabels || size > maxEnvBytes {
		return invalid("a sandbox has at most %d labels, and %d KiB of variables", maxLabels, maxEnvBytes>>10)
	}
	return nil
}

func checkAttachments(volumes []api.Attachment) error {
	if len(volumes) > maxVolumes {
		return invalid("a sandbox has at most %d volumes", maxVolumes)
	}
	volumes = withPaths(volumes)
	for i, v := range volumes {
		within := func(dir string) bool { return strings.HasPrefix(v.Path, dir+"/") }
		if path.Clean(v.Path) != v.Path || len(v.Path) > 255 || text.Line(v.Path) != v.Path ||
			!slices.ContainsFunc([]string{"/mnt", "/srv", "/data", "/workspace", sandbox.Home}, within) && v.Path != "/data" && v.Path != "/workspace" {
			return invalid("the volume %.80q cannot be at %.80q; put it below /mnt, /srv or %s, or at or below /data or /workspace", v.Name, v.Path, sandbox.Home)
		}
		if slices.ContainsFunc(volumes[:i], func(other api.Attachment) bool {
			return other.Name == v.Name || other.Path == v.Path || within(other.Path)
		}) {
			return invalid("the volume %.80q is attached twice, or inside another; give each a place of its own", v.Name)
		}
	}
	return nil
}

// checkName is for tenants, pools, templates and volumes.
func checkName(kind, name string) error {
	if name == "" || len(name) > maxName || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" || strings.ContainsAny(name[:1], "-_.") {
		return invalid("%.80q cannot name a %s; use up to %d small letters, digits, dots, dashes and underscores, starting with a letter or a digit", name, kind, maxName)
	}
	return nil
}

// merged returns a new map, unless there is nothing to add.
func merged(old, more map[string]string) map[string]string {
	if len(more) == 0 {
		return old
	}
	all := map[string]string{}
	maps.Copy(all, old)
	maps.Copy(all, more)
	return all
}
