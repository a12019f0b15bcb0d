package cli

import (
	"cmp"
	"context"
	"fmt"

	"belljar/internal/image"
	"belljar/internal/sandbox"
	"belljar/internal/vet"
	"belljar/internal/vet/source"
	"belljar/internal/vet/worker"
)

// root gives a spec the image that the flags ask for. Its files last until release is called.
func (o runOptions) root(spec *sandbox.Spec) (img image.Image, release func(), err error) {
	if o.image == "" {
		img = image.Host(context.Background(), cacheDir())
		spec.Root = img.Root
		return img, func() {}, nil
	}
	asked, err := source.ParseTarget(source.KindImage + ":" + o.image)
	if err != nil {
		return img, nil, fmt.Errorf("--image: %w", err)
	}
	w, err := worker.Start(scratchDir())
	if err != nil {
		return img, nil, err
	}
	release = func() { _ = w.Close() } // The next run sweeps up what is left.
	ctx, stop := interruptible()
	defer stop()
	progress := startProgress()
	defer progress.stop()
	if img, err = loadContainer(ctx, w, asked, spec.Mounts, progress.set); err != nil {
		release()
		return img, nil, cmp.Or(context.Cause(ctx), fmt.Errorf("--image %s: %w", img.Name, err))
	}
	spec.Root, spec.Layers, spec.Overlays = img.Root, img.Container.Dir, img.Container.Overlays
	return img, release, nil
}

// loadContainer gives an image's name even when it fails, since what was asked for may hold a password.
func loadContainer(ctx context.Context, w *worker.Worker, asked source.Target, mounts []sandbox.Mount, progress func(string)) (img image.Image, err error) {
	loaded, err := vet.LoadImage(ctx, w, imagesDir(), asked, progress)
	if err == nil && loaded.Container.Platform != image.Platform {
		err = fmt.Errorf("it is for %s; give an image for %s", loaded.Container.Platform, image.Platform)
	}
	if err == nil {
		img, err = image.FromContainer(loaded.Name, loaded.Container, mounts)
	}
	if img.Name = loaded.Name; !loaded.Local {
		img.Pinned = loaded.Name + "@" + loaded.Digest
	}
	return img, err
}
