package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"belljar/internal/api"
	"belljar/internal/sandbox/microvm/control"
)

// smallImage stands in for the host image, whose disk would take minutes to build.
func (m *machine) smallImage(programs ...string) string {
	image := newContainerImage(object{"WorkingDir": "/app"}, systemLayer(programs...), tarLayer(files{"app/note": "from the image\n"}))
	return m.folder("layout", image.layout())
}

// realKernel is a shell line that prints "linux" on a kernel that has loaded modules, which gVisor has not.
const realKernel = `if read -r line 2>/dev/null < /proc/modules; then echo linux; else echo gvisor; fi`

// stopMonitorOf suspends the QEMU that a process has started, if there is one yet.
func stopMonitorOf(parent int) bool {
	for _, dir := range built(filepath.Glob("/proc/[0-9]*")) {
		status, _ := os.ReadFile(dir + "/status")
		line, _ := os.ReadFile(dir + "/cmdline")
		if strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", parent)) && strings.Contains(string(line), "-nodefaults") {
			return unix.Kill(built(strconv.Atoi(filepath.Base(dir))), unix.SIGSTOP) == nil
		}
	}
	return false
}

// stackKinds lists the endings of the files that microVMs boot from.
func (m *machine) stackKinds() string {
	var kinds []string
	for _, entry := range got(os.ReadDir(m.path("cache/belljar/stack")))(m.T) {
		if kind := filepath.Ext(entry.Name()); kind != ".lock" && !entry.IsDir() {
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), " ")
}

func TestMicroVMRuns(t *testing.T) {
	u := newUpstream(t)
	if u == nil {
		return
	}
	u.setenv("BELLJAR_BACKEND", "microvm")
	u.setenv("BELLJAR_ACCEL", "tcg")
	image := u.smallImage("sh", "cat", "curl")
	u.belljar("microvm", "build", "--image", image).exits(0, "Building", "ready to boot")

	r := u.command("run", "-i", "--image", image, "--", "sh", "-c", realKernel+"; cat - note; "+interfaces+"; exit 7").input("typed\n").start().wait().exits(7)
	equal(t, "with no NIC, and nothing to build", []string{r.stdout, r.stderr}, []string{"linux\ntyped\nfrom the image\n", ""})

	r = u.belljar("run", "--image", image, "--allow-host", "api.test", "--", "sh", "-c",
		interfaces+"; curl -sf http://other.test || echo refused; curl -sS https://api.test").exits(0, "other.test")
	equal(t, "through the gateway", r.stdout, "nic\nrefused\nhello from api.test")

	booting := u.command("run", "--image", image, "--", "sh", "-c", "echo ran").start()
	booting.until("its monitor began", func() bool { return stopMonitorOf(booting.Process.Pid) })
	must(t, booting.Process.Signal(os.Interrupt))
	equal(t, "after Ctrl-C during a boot that never ends", booting.wait().exits(130, "interrupted").stdout, "")

	u.belljar("doctor").exits(0, "monitor", "kernel", "accelerator", "no security boundary", "booted in")

	// Prune knows every kind of file that was built, and leaves only locks.
	u.belljar("prune").exits(0, "microVM files")
	equal(t, "what was used lately", u.stackKinds(), ".cpio .erofs .record .vmlinux")
	u.belljar("prune", "--all").exits(0, "microVM files")
	equal(t, "what is left", u.stackKinds(), "")
}

func TestMicroVMsBesideGVisor(t *testing.T) {
	m, ctx := newMachine(t), t.Context()
	m.setenv("BELLJAR_ACCEL", "tcg")
	image := m.smallImage("sh", "cat")
	config := fmt.Sprintf("volumes: {data: %s}\npools:\n  default: {image: %[2]s, memory: 128M, warm: 0}\n  vm: {image: %[2]s, memory: 128M, cpus: 1, warm: 1, backend: microvm}\n",
		m.folder("data", files{"note": "from the host\n"}), image)
	s := m.serve(config)
	s.untilWarm("vm", 1)
	contains(t, s.stderr.String(), "no security boundary", `"msg":"building"`)

	// state is what a sandbox runs on, by its own word and by the API's, and what it has kept.
	state := func(id string) string {
		return strings.Join(strings.Fields(s.says(id, realKernel+"; echo ${memory:-forgot}; cat kept")), " ") + " " + s.described(id).Backend
	}
	const whole = "linux memory file microvm"
	id, other := s.claim(api.Claim{Pool: "vm", TTL: 3600, Record: true}), s.claim(api.Claim{TTL: 3600, Record: true})
	for _, box := range []string{id, other} {
		s.says(box, "memory=memory; echo file > kept")
	}
	equal(t, "the two pools", []string{string(s.described(id).Source), state(id), state(other)}, []string{"warm", whole, "gvisor memory file gvisor"})

	point := got(s.root.Sandbox(id).Checkpoint(ctx))(t)
	template := got(s.root.Sandbox(id).Promote(ctx, "base"))(t)
	equal(t, "the snapshots' back ends", []string{point.Backend, template.Backend}, []string{"microvm", "microvm"})
	if point.Size <= 0 || point.Size >= 128<<20+control.Overhead {
		t.Errorf("a checkpoint counts %d bytes against the quota, although much of its memory was never used", point.Size)
	}
	got(s.root.PutPool(ctx, api.Pool{Name: "based", Template: "base"}))(t)
	identities := map[string]bool{s.says(id, "cat /etc/machine-id"): true}
	checkCopy := func(what, box string) {
		equal(t, what, state(box), whole)
		identities[s.says(box, "cat /etc/machine-id")] = true
		must(t, s.root.Sandbox(box).Release(ctx))
	}
	checkCopy("a fork", got(s.root.Sandbox(id).Fork(ctx, api.Fork{}))(t)[0].ID)
	checkCopy("a sandbox of a pool on the template", s.claim(api.Claim{Pool: "based"}))
	must(t, s.root.DeletePool(ctx, "based"))
	got(s.root.Sandbox(id).Hibernate(ctx))(t)
	equal(t, "after a wake", state(id), whole)

	record := m.belljar("sandbox", "activity", id).exits(0, "/app/kept", "cat").stdout
	equal(t, "what the record says that it lacks", strings.Count(record, "from inside the guest"), 1)
	lacks(t, m.belljar("sandbox", "activity", other).exits(0, "/app/kept").stdout, "from inside the guest")

	moved := s.claim(api.Claim{Pool: "default", Checkpoint: point.ID})
	equal(t, "a branch into a pool of the other back end", state(moved), "gvisor forgot file gvisor")
	contains(t, s.described(moved).Note, "started afresh", "back end microvm")

	writer := s.claim(api.Claim{Pool: "vm", Volumes: []api.Attachment{{Name: "data", Write: true}}})
	s.says(writer, "exec 7>> /mnt/data/note; "+realKernel+" >&7")
	got(s.root.Sandbox(writer).Hibernate(ctx))(t)
	s.says(writer, "echo woken >&7")
	must(t, s.root.Sandbox(writer).Release(ctx))
	equal(t, "the volume", m.read("data/note"), "from the host\nlinux\nwoken\n")

	// The pool that they came from is gone, and its back end is not the server's.
	s.stop()
	contains(t, m.belljar("prune", "--all").exits(0, "microVM files").stdout, "in use")
	equal(t, "what the snapshots keep from a prune", m.stackKinds(), ".erofs")
	s = m.serve(config[:strings.Index(config, "  vm:")])
	equal(t, "after a restart", []string{state(id), state(other)}, []string{whole, "gvisor memory file gvisor"})
	checkCopy("a branch", s.claim(api.Claim{Checkpoint: point.ID}))
	equal(t, "identities", len(identities), 4)
	s.sandbox("rm", "--all")
}

func TestMicroVMNamesWhatIsMissing(t *testing.T) {
	u := newUpstream(t) // For its mount namespace.
	if u == nil {
		return
	}
	if _, err := os.Stat("/dev/kvm"); err == nil {
		must(t, unix.Mount(u.write("no-kvm", ""), "/dev/kvm", "", unix.MS_BIND, ""))
		t.Cleanup(func() { _ = unix.Unmount("/dev/kvm", unix.MNT_DETACH) })
	}
	u.setenv("BELLJAR_BACKEND", "microvm")
	image := u.smallImage("sh")
	fails := func(words ...string) {
		t.Helper()
		equal(t, "what ran", u.belljar("run", "--image", image, "--", "sh", "-c", "echo ran").exits(125, words...).stdout, "")
		u.belljar("doctor").exits(1, words...)
	}
	fails("KVM", "BELLJAR_ACCEL=tcg")
	u.setenv("BELLJAR_ACCEL", "tcg")
	u.setenv("BELLJAR_KERNEL", u.path("no-kernel"))
	fails("no-kernel", "BELLJAR_KERNEL")
	u.setenv("BELLJAR_KERNEL", "")
	for _, dir := range []string{"/boot", "/lib/modules"} {
		if _, err := os.Stat(dir); err == nil {
			must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, ""))
		}
	}
	fails("no kernel", "linux-image-cloud-amd64")
	u.setenv("PATH", u.path("home"))
	fails("qemu-system-x86")

	u.setenv("BELLJAR_BACKEND", "")
	lacks(t, u.belljar("doctor").exits(0).stdout, "qemu")
}
