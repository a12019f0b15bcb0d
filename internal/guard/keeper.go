package guard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"belljar/internal/atomicfile"
	"belljar/internal/guest"
)

const (
	// maxKeptBytes bounds one kept file.
	maxKeptBytes = 256 << 20
	// keepDelay lets a run of calls share one look at the files.
	keepDelay = 100 * time.Millisecond
)

// keeper carries a few files from one run to the next. They lie beside the server's code, where all
// else that it writes is lost with the sandbox.
type keeper struct {
	agent *guest.Client
	dir   string
	paths []string
	warn  func(string)
	poked chan struct{}

	mu sync.Mutex
	// last is what each file held when it was last seen.
	last map[string][]byte
}

func newKeeper(agent *guest.Client, dir string, paths []string, warn func(string)) *keeper {
	return &keeper{agent: agent, dir: dir, paths: paths, warn: warn, poked: make(chan struct{}, 1), last: map[string][]byte{}}
}

func (k *keeper) copyOf(guestPath string) string {
	return filepath.Join(k.dir, shortSum(guestPath)+"-"+path.Base(guestPath))
}

func (k *keeper) restore(ctx context.Context) error {
	for _, guestPath := range k.paths {
		data, err := os.ReadFile(k.copyOf(guestPath))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			k.last[guestPath] = data
			err = k.agent.WriteFile(ctx, guest.Put{Path: guestPath}, bytes.NewReader(data))
		}
		if err != nil {
			return fmt.Errorf("cannot put back the server's %s: %w", guestPath, err)
		}
	}
	return nil
}

// poke says that the files may have changed.
func (k *keeper) poke() {
	if len(k.paths) > 0 {
		select {
		case k.poked <- struct{}{}:
		default:
		}
	}
}

func (k *keeper) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-k.poked:
			k.save(ctx)
		}
		select {
		case <-ctx.Done():
		case <-time.After(keepDelay):
		}
	}
}

func (k *keeper) save(ctx context.Context) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, guestPath := range k.paths {
		data, err := k.agent.ReadAll(ctx, guestPath, maxKeptBytes)
		last, known := k.last[guestPath]
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, guest.ErrGone) || ctx.Err() != nil || err == nil && known && bytes.Equal(data, last):
			continue
		case err == nil:
			err = atomicfile.Write(k.copyOf(guestPath), data)
		}
		if err != nil {
			k.warn(fmt.Sprintf("warning: cannot keep the server's %s: %v", guestPath, err))
		} else {
			k.last[guestPath] = data
		}
	}
}
