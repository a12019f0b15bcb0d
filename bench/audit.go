package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"belljar/internal/registry"
	"belljar/internal/vet/unpack"
	"belljar/report"
)

const guardDogVersion = "3.2.0"

// release is a package that is only unpacked and read.
type release struct {
	ecosystem     registry.Ecosystem
	name, version string
}

func (r release) String() string { return fmt.Sprintf("%s:%s@%s", r.ecosystem, r.name, r.version) }

var (
	// audited are read by belljar and by GuardDog.
	audited = []release{
		{registry.NPM, "@modelcontextprotocol/server-filesystem", "2026.8.31"},
		{registry.NPM, "axios", "1.23.0"},
		{registry.NPM, "eslint", "10.17.0"},
		{registry.PyPI, "requests", "2.34.2"},
		{registry.PyPI, "mcp-atlassian", "0.23.1"},
	}
	// multiplied is large enough that start-up does not hide how the audit grows.
	multiplied = release{registry.NPM, "eslint", "10.17.0"}
)

func (b bench) auditPairs() (pairs []pair) {
	installed := sync.OnceValues(b.installGuardDog)
	for _, r := range audited {
		unpacked := sync.OnceValues(func() (string, error) { return b.unpack(r) })
		pairs = append(pairs, pair{
			name: "audit " + r.String(), baseline: "GuardDog " + guardDogVersion + ", source rules", target: 0.1, rounds: 3,
			ours: on(unpacked, b.auditTime),
			theirs: on(unpacked, func(dir string) (time.Duration, error) {
				dog, err := installed()
				if err != nil {
					return 0, err
				}
				return dog.scan(r.ecosystem, dir)
			}),
		})
	}
	return append(pairs, growth(b, "time", b.auditTime))
}

func (b bench) auditSizes() []comparison[size] {
	return []comparison[size]{growth(b, "peak memory", b.auditMemory)}
}

// growth compares the audit of ten copies of a package with that of one, laid out the same way.
func growth[T amount](b bench, what string, measure func(dir string) (T, error)) comparison[T] {
	copies := func(n int) func() (string, error) {
		return sync.OnceValues(func() (string, error) { return b.copies(multiplied, n) })
	}
	return comparison[T]{
		name: fmt.Sprintf("audit ten copies of %s, %s", multiplied, what), baseline: "one copy", target: 10, rounds: 3,
		ours: on(copies(10), measure), theirs: on(copies(1), measure),
	}
}

// on measures a folder that is made only when a row needs it.
func on[T amount](folder func() (string, error), measure func(dir string) (T, error)) func() (T, error) {
	return func() (T, error) {
		dir, err := folder()
		if err != nil {
			return 0, err
		}
		return measure(dir)
	}
}

func (b bench) unpack(r release) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	client := registry.New(registry.Options{CacheDir: filepath.Join(b.dir, "downloads")})
	defer client.Close()
	found, err := client.Resolve(ctx, r.ecosystem, r.name, r.version, registry.Python{})
	if err != nil {
		return "", err
	}
	archive, err := client.Download(ctx, found)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(b.dir, "package")
	if err == nil {
		_, err = unpack.Archive(archive.Path, dir, unpack.DefaultLimits)
	}
	return dir, err
}

func (b bench) copies(r release, n int) (string, error) {
	original, err := b.unpack(r)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(b.dir, "copies")
	for i := 0; i < n && err == nil; i++ {
		err = os.CopyFS(filepath.Join(dir, "copy"+strconv.Itoa(i)), os.DirFS(original))
	}
	return dir, err
}

func (b bench) auditTime(dir string) (took time.Duration, err error) {
	err = b.audit(dir, func(cmd *exec.Cmd) (out []byte, err error) {
		took, out, err = timed(cmd)
		return out, err
	})
	return took, err
}

// auditMemory has runs of its own, because watching a process slows it.
func (b bench) auditMemory(dir string) (peak size, err error) {
	err = b.audit(dir, func(cmd *exec.Cmd) (out []byte, err error) {
		peak, out, err = watched(cmd)
		return out, err
	})
	return peak, err
}

// audit has run read a folder, with no cache and no kept result.
func (b bench) audit(dir string, run func(*exec.Cmd) ([]byte, error)) error {
	home, err := os.MkdirTemp(b.dir, "audit")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	out, err := run(command([]string{"BELLJAR_HOME=" + home + "/home", "XDG_CACHE_HOME=" + home + "/cache"},
		b.belljar, "vet", dir, "--static-only", "--fresh", "--json", "--fail-on=none"))
	if err != nil {
		return err
	}
	var r report.Report
	if err := json.Unmarshal(out, &r); err != nil {
		return err
	}
	if r.Inventory.Files == 0 {
		return errors.New("the audit read no file")
	}
	return nil
}

// watched runs a command to its end, and returns the peak memory of its process tree and what it printed.
func watched(cmd *exec.Cmd) (size, []byte, error) {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		return 0, nil, fmt.Errorf("cannot follow a process tree here: %w", err)
	}
	var out, complaint strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &complaint
	if err := cmd.Start(); err != nil {
		return 0, nil, err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	var peak size
	for {
		select {
		case <-time.After(2 * time.Millisecond):
			peak = max(peak, highWater(strconv.Itoa(cmd.Process.Pid)))
		case err := <-ended:
			if err != nil {
				err = fmt.Errorf("%s: %w\n%s", cmd, err, complaint.String())
			}
			return peak, []byte(out.String()), err
		}
	}
}

// highWater adds up the most that a process and each of its living descendants have had resident,
// so a peak between two looks is not lost. One that has just ended counts as nothing.
func highWater(pid string) size {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, rest, _ := strings.Cut(string(status), "\nVmHWM:")
	var kib size
	_, _ = fmt.Sscan(rest, &kib)
	total := kib << 10
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			total += highWater(child)
		}
	}
	return total
}

// guardDog is an installed GuardDog, and a folder of stand-ins for its lists of popular packages.
type guardDog struct{ program, lists string }

func (b bench) installGuardDog() (guardDog, error) {
	venv, err := filepath.Abs(".cache/guarddog-" + guardDogVersion)
	if err != nil {
		return guardDog{}, err
	}
	dog := guardDog{venv + "/bin/guarddog", filepath.Join(b.dir, "lists")}
	if _, err := os.Stat(dog.program); err != nil {
		for _, argv := range [][]string{
			{"python3", "-m", "venv", "--without-pip", venv},
			{"python3", "-m", "pip", "--python", venv + "/bin/python", "install", "guarddog==" + guardDogVersion},
		} {
			if _, _, err := timed(command(nil, argv...)); err != nil {
				return dog, err
			}
		}
	}
	// At every start it tries to download the lists that are over a month old. No source rule uses them.
	fresh := fmt.Appendf(nil, `{"downloaded_timestamp": %d, "packages": ["none"]}`, time.Now().Unix())
	err = os.MkdirAll(dog.lists, 0o755)
	for _, ecosystem := range []string{"go", "npm", "pypi", "rubygems"} {
		err = errors.Join(err, os.WriteFile(dog.lists+"/top_"+ecosystem+"_packages.json", fresh, 0o644))
	}
	return dog, err
}

// scan runs with no network. On a folder, GuardDog applies its source rules only.
func (g guardDog) scan(ecosystem registry.Ecosystem, dir string) (time.Duration, error) {
	took, out, err := timed(command([]string{"GUARDDOG_TOP_PACKAGES_CACHE_LOCATION=" + g.lists},
		"unshare", "--map-root-user", "--net", g.program, string(ecosystem), "scan", dir, "--output-format=json"))
	if err != nil {
		return 0, err
	}
	var result struct{ Errors map[string]string }
	if err := json.Unmarshal(out, &result); err != nil {
		return 0, err
	}
	if len(result.Errors) > 0 {
		return 0, fmt.Errorf("GuardDog's scan fell short: %v", result.Errors)
	}
	return took, nil
}
