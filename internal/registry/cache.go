package registry

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"belljar/internal/atomicfile"
)

// cache is the part of the cache folder that this package owns. Files appear
// by rename, so processes need no lock. Only the owner can read them, since
// packages may be private.
type cache struct {
	dir string // "" for none

	mu      sync.Mutex
	scratch string // holds archives when there is no dir
}

func (c *cache) archiveDir() (string, error) {
	if c.dir != "" {
		dir := filepath.Join(c.dir, "registry", "archives")
		return dir, os.MkdirAll(dir, 0o700)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	if c.scratch == "" {
		c.scratch, err = os.MkdirTemp("", "belljar-archives-")
	}
	return c.scratch, err
}

func (c *cache) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	scratch := c.scratch
	c.scratch = ""
	return os.RemoveAll(scratch)
}

func (c *cache) entryPath(key string) string {
	return filepath.Join(c.dir, "registry", "metadata", key+".json")
}

func (c *cache) read(key string, ttl time.Duration) ([]byte, bool) {
	if c.dir == "" || ttl <= 0 {
		return nil, false
	}
	info, err := os.Stat(c.entryPath(key))
	if err != nil || time.Since(info.ModTime()).Abs() > ttl {
		return nil, false
	}
	data, err := os.ReadFile(c.entryPath(key))
	return data, err == nil
}

// write returns the size of a value's JSON, which it never holds whole. Storing is best effort: a
// cache that cannot be written only makes us slower.
func (c *cache) write(key string, value any) (int, error) {
	if c.dir != "" {
		var stored counter
		if atomicfile.Replace(c.entryPath(key), func(f *os.File) error {
			buffered := bufio.NewWriterSize(f, 64<<10)
			return cmp.Or(json.MarshalWrite(io.MultiWriter(buffered, &stored), value, tolerant()), buffered.Flush())
		}) == nil {
			return int(stored), nil
		}
	}
	var size counter
	err := json.MarshalWrite(&size, value, tolerant())
	return int(size), err
}

type counter int

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

// cached returns the value stored under key if it is younger than ttl, and
// otherwise computes and stores it. It also returns the stored size.
func cached[T any](ctx context.Context, c *cache, key string, ttl time.Duration, compute func(context.Context) (T, error)) (T, int, error) {
	if data, ok := c.read(key, ttl); ok && string(data) != "null" {
		var value T
		if json.Unmarshal(data, &value, tolerant()) == nil {
			return value, len(data), nil
		}
	}
	value, err := compute(ctx)
	if err != nil {
		return value, 0, err
	}
	size, err := c.write(key, value)
	return value, size, err
}

// cacheKey hashes its parts, since they may hold credentials.
func cacheKey(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}

// tolerant accepts the JSON that package managers accept.
func tolerant() json.Options {
	return json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}
