package image

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// interpreter says how to find the real program behind a name on PATH.
type interpreter struct {
	command, stem string
	// ask makes it print its own path, without reading any project or start-up file.
	ask []string
}

var (
	node   = interpreter{"node", "node", []string{"-p", "process.execPath"}}
	python = interpreter{"python3", "python", []string{"-I", "-S", "-c", "import sys; print(sys.executable)"}}
)

// shimMemory is how long we remember where a version manager's shim leads.
const shimMemory = 10 * time.Minute

// locate returns the interpreter's real path, or "".
func locate(ctx context.Context, cacheDir string, i interpreter) string {
	found, err := exec.LookPath(i.command)
	if err != nil {
		return ""
	}
	if path := i.real(found); path != "" {
		return path
	}
	// It is a shim, and asking it takes longer than starting a sandbox.
	key := sha256.New()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); name == "PATH" || strings.HasSuffix(name, "_VERSION") {
			fmt.Fprintln(key, variable)
		}
	}
	memo := filepath.Join(cacheDir, "shims", fmt.Sprintf("%s-%x", i.command, key.Sum(nil)[:8]))
	if info, err := os.Stat(memo); err == nil && time.Since(info.ModTime()) < shimMemory {
		remembered, _ := os.ReadFile(memo)
		if path := i.real(string(remembered)); path != "" {
			return path
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	ask := exec.CommandContext(ctx, found, i.ask...)
	ask.Dir = "/" // A version manager takes orders from files in the current folder, which may be a target's.
	out, _ := ask.Output()
	path := i.real(strings.TrimSpace(string(out)))
	if path != "" && cacheDir != "" && os.MkdirAll(filepath.Dir(memo), 0o700) == nil {
		_ = os.WriteFile(memo, []byte(path), 0o600) // Without it we only ask again.
	}
	return path
}

// real follows links, and returns "" unless they end at the interpreter itself.
func (i interpreter) real(path string) string {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(path) || !strings.HasPrefix(filepath.Base(path), i.stem) {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	magic := make([]byte, 4)
	if _, err := f.Read(magic); err != nil || string(magic) != "\x7fELF" {
		return ""
	}
	return path
}
