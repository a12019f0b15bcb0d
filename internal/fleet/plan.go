package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"belljar/internal/api"
	"belljar/internal/image"
	"belljar/internal/sandbox"
)

const hostImage = "host"

// shape is what a sandbox shares with every copy of it.
type shape struct {
	image   string
	memory  int64
	cpus    int
	volumes []api.Attachment
	backend string
	network api.Network
}

func shapeOf(r record) shape {
	return shape{r.Image, r.Memory, r.CPUs, r.Volumes, r.Backend, r.Network}
}

func (s shape) equal(other shape) bool {
	return s.image == other.image && s.memory == other.memory && s.cpus == other.cpus && slices.Equal(s.volumes, other.volumes) &&
		s.backend == other.backend && s.network == other.network
}

// plan is a shape, worked out for this machine. A snapshot keeps it, and is restored only into the same.
type plan struct {
	Spec sandbox.Spec `json:"spec"`
	Env  []string     `json:"env"`
	Dir  string       `json:"dir"`
	// Key is the same for plans whose Spec is.
	Key string `json:"key"`
	// Backend names runtime.
	Backend string `json:"backend,omitempty"`
	// Pinned names a registry's image by its digest, for another node to pull.
	Pinned string `json:"pinned,omitempty"`
	// Carried says that the image came from another node, on a disk. The sources in Spec are that node's, and unused.
	Carried bool `json:"carried,omitempty"`

	runtime sandbox.Runtime
	// container is set for a container image, unless the plan was read from a snapshot.
	container *image.Container
}

// kind is the same for plans whose blanks are.
func (p *plan) kind() string { return p.Backend + " " + p.Key }

func (f *Fleet) planFor(ctx context.Context, s shape) (*plan, error) {
	runtime, err := f.runtime(s.backend)
	if err != nil {
		return nil, err
	}
	mounts, err := f.mountsFor(s.volumes)
	if err != nil {
		return nil, err
	}
	img, err := f.config.Image(ctx, s.image, mounts)
	if err != nil {
		return nil, errImage(s.image, err)
	}
	img, trust := img.TrustingToo(f.authority.PEM())
	p := &plan{
		Spec: sandbox.Spec{Root: img.Root, Mounts: mounts, Limits: sandbox.LimitsFor(s.memory), Network: s.network != api.NetworkNone, Agent: f.agent(), Lasting: true},
		Env:  workEnv(img, slices.Concat(trust, f.config.Env)), Dir: sandbox.Home, container: img.Container, Backend: s.backend, runtime: runtime,
	}
	if p.Spec.Limits.CPUs = s.cpus; img.Container != nil {
		p.Spec.Layers, p.Spec.Overlays, p.Pinned = img.Container.Dir, img.Container.Overlays, img.Pinned
		if slices.Contains(p.Spec.Overlays, img.Container.WorkDir) {
			p.Dir = img.Container.WorkDir
		}
	}
	return p, p.setKey()
}

func (p *plan) setKey() error {
	spec, err := json.Marshal(p.Spec)
	p.Key = fmt.Sprintf("%x", sha256.Sum256(spec))
	return err
}

func errImage(name string, err error) error {
	return api.Errorf(api.Unavailable, "cannot get the image %s: %v", name, err)
}
