package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"belljar/internal/sandbox"
)

func treeName(i int) string { return "files-" + strconv.Itoa(i) + ".tar" }

// overlayAllowance is for the image's own files in a writable folder.
const overlayAllowance = 4 << 30

// treesTimeout bounds how long a guest can hold up a snapshot, and so a clean stop, by withholding its files.
const treesTimeout = time.Minute

// writeTrees fails only by our own fault. A guest whose files cannot be read still has them in its memory.
func writeTrees(ctx context.Context, m *machine, dir string, within time.Duration) (trees []tree, err error) {
	pulling, cancel := context.WithTimeoutCause(ctx, within, fmt.Errorf("they took more than %s to read", within))
	defer cancel()
	for i, path := range slices.Concat(sandbox.WritablePaths(), m.plan.Spec.Overlays) {
		t, err := writeTree(pulling, m, path, filepath.Join(dir, treeName(i)))
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		trees = append(trees, t)
	}
	return trees, nil
}

func writeTree(ctx context.Context, m *machine, path, to string) (tree, error) {
	limit := 2 * m.plan.Spec.Limits.Disk // A sparse file could otherwise fill the disk.
	if slices.Contains(m.plan.Spec.Overlays, path) {
		limit += overlayAllowance
	}
	tar, err := m.agent.PullTree(ctx, path)
	if err == nil {
		defer tar.Close()
		var file *os.File
		if file, err = os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return tree{}, err
		}
		var n int64
		n, err = io.Copy(file, io.LimitReader(tar, limit+1))
		if _, ours := errors.AsType[*fs.PathError](err); ours {
			return tree{}, errors.Join(err, file.Close())
		}
		if err := file.Close(); err != nil {
			return tree{}, err
		}
		if n > limit {
			err = errors.New("they were too large")
		}
	}
	if err != nil {
		_ = os.Remove(to)
		return tree{path, fmt.Sprintf("%.200s", cmp.Or(context.Cause(ctx), err))}, nil
	}
	return tree{Path: path}, nil
}
