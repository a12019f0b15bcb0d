// Package guard runs an MCP server for daily use, under a policy that is drawn from what vetting saw.
package guard

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"belljar/internal/guard/pins"
	"belljar/internal/text"
	"belljar/internal/vet"
	"belljar/internal/vet/source"
)

// Guard makes policies, and runs servers under them.
type Guard struct {
	Vetter *vet.Vetter
	// Home is belljar's state folder, and Cache is where installed servers are kept.
	Home, Cache string
	// Administered lists the folders whose policies override the user's, strongest first.
	Administered []string
	// Forbidden addresses are never dialled.
	Forbidden []netip.Addr
	// Progress is told what is under way, and Warn what the user should know. Both get hostile text.
	Progress, Warn func(string)
}

// Refusal is a server that is not to run as things stand. Its text says what would change that.
type Refusal struct{ text string }

func (r *Refusal) Error() string { return r.text }

func refuse(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

func (g *Guard) pins() pins.Store {
	return pins.Store{Dir: filepath.Join(g.Home, "guard", "definitions")}
}

// identify names a target apart from its version, as a policy does.
func identify(t source.Target) (string, error) {
	switch {
	case t.Path != "":
		return filepath.EvalSymlinks(t.Path)
	case t.Kind == source.KindNPM, t.Kind == source.KindPyPI, t.Kind == source.KindImage:
		return t.Kind + ":" + t.Name, nil
	}
	return "", fmt.Errorf("guard runs npm and PyPI packages, images, folders and archives, and this target is of kind %s; "+
		"give the package that it publishes, or a checkout of it", t.Kind)
}

// fileName is a readable name for a target's files, which also tells apart whatever more says.
func fileName(target string, more ...any) string {
	name := target
	if filepath.IsAbs(target) {
		name = filepath.Base(target)
	}
	name = strings.Trim(regexp.MustCompile(`[^A-Za-z0-9]+`).ReplaceAllString(name, "-"), "-")
	return name[:min(len(name), 60)] + "-" + shortSum(target, more)
}

func shortSum(parts ...any) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// shellLine writes a command for the user to copy.
func shellLine(words ...string) string {
	for i, word := range words {
		words[i] = text.ShellWord(word)
	}
	return "`" + strings.Join(words, " ") + "`"
}

// takeTurn waits until no other guard is doing the job of this name. The caller closes the result.
func takeTurn(ctx context.Context, dir, job string) (io.Closer, error) {
	lock := flock.New(filepath.Join(dir, job+".lock"))
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		_, err = lock.TryLockContext(ctx, 10*time.Millisecond)
	}
	return lock, err
}
