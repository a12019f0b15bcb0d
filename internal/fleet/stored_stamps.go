package fleet

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func filesInUse(ctx context.Context, m *machine) (map[string]string, error) {
	paths, err := m.agent.InUse(ctx)
	spec := m.plan.Spec
	if m.plan.Carried {
		return nil, err
	}
	stamps := map[string]string{spec.Agent: stamp(spec.Agent)}
	if spec.Layers != "" {
		stamps[spec.Layers] = stamp(spec.Layers) // A container image is known by its digest.
		return stamps, err
	}
	for _, path := range paths {
		for _, bind := range slices.Backward(spec.Root.Binds) {
			if rest, ok := strings.CutPrefix(filepath.Clean(path), bind.Path); ok && (rest == "" || rest[0] == '/') {
				if !bind.Hide {
					stamps[bind.Source+rest] = stamp(bind.Source + rest)
				}
				break
			}
		}
	}
	return stamps, err
}

func stamp(path string) string {
	switch info, err := os.Stat(path); {
	case err != nil:
		return "missing"
	case info.IsDir():
		return "folder"
	case filepath.Base(filepath.Dir(path)) == agentsDir:
		return "pinned" // Its name is its digest, and a copy of the state folder need not keep its time.
	default:
		return fmt.Sprint(info.Size(), " ", info.ModTime().Unix())
	}
}

// stale names a file that has changed under the image, or is "".
func (i *memoryImage) stale() string {
	for path, was := range i.InUse {
		if stamp(path) != was {
			return path
		}
	}
	return ""
}
