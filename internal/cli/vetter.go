package cli

import (
	"context"
	"os"
	"path/filepath"

	"belljar/internal/image"
	"belljar/internal/registry"
	"belljar/internal/signing"
	"belljar/internal/vet"
)

func vetHere(ctx context.Context, request vet.Request) (vet.Result, error) {
	// Reading a local target needs no runtime, and finding one can take longer than the audit.
	var img image.Image
	if !request.StaticOnly || request.Target.Path == "" {
		img = image.Host(ctx, cacheDir())
	}
	vetter, err := newSigningVetter(img)
	if err != nil {
		return vet.Result{}, err
	}
	defer vetter.Registry.Close()
	return vetter.Vet(ctx, request)
}

func newSigningVetter(img image.Image) (*vet.Vetter, error) {
	home, err := homeDir()
	if err != nil {
		return nil, err
	}
	key, err := signing.LoadOrCreate(home)
	if err != nil {
		return nil, err
	}
	v, err := newVetter(img)
	if err == nil {
		v.Key, v.Results = key, filepath.Join(home, "results")
	}
	return v, err
}

// newVetter wires up all but the key and the kept results.
func newVetter(img image.Image) (*vet.Vetter, error) {
	sentinel, err := addresses("BELLJAR_SENTINEL")
	if err != nil {
		return nil, err
	}
	metadata, err := addresses("BELLJAR_METADATA")
	if err != nil {
		return nil, err
	}
	v := &vet.Vetter{
		Runtime: gvisorRuntime(), Image: img, Scratch: scratchDir(), Images: imagesDir(), Cache: cacheDir(), Build: build(), Metadata: metadata, OSV: os.Getenv("BELLJAR_OSV"),
		Registry: registry.New(registry.Options{CacheDir: cacheDir(), Node: img.NodeVersion(), NPM: img.NPMVersion()}),
	}
	if len(sentinel) > 0 {
		v.Sentinel = sentinel[0]
	}
	return v, nil
}
