// Package oci fetches and unpacks container images.
//
// An image is hostile. Only Remote, which holds the user's credentials and reads no layer, is meant
// for the main process; the rest is for the worker.
package oci

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"belljar/internal/bounded"
	"belljar/internal/image"
	"belljar/internal/text"
)

// Limits, far above any honest image.
const (
	maxBytes    = 32 << 30
	maxEntries  = 2_000_000
	maxLayers   = 256
	maxDocument = 8 << 20
	maxNesting  = 4
)

// Image is one platform's image, not yet unpacked.
type Image struct {
	// Digest is its manifest's or, in an older `docker save` archive, which has none, its configuration's.
	Digest    string
	Container image.Container
	Labels    map[string]string
	Layers    []Layer
}

// Layer is one archive of changes.
type Layer struct {
	// Digest is of the bytes as they are stored, if it is known, and DiffID of the plain tar.
	Digest, DiffID string
	Blob
}

// Blob is a stretch of a host file.
type Blob struct {
	File         string
	Offset, Size int64
}

func (b Blob) read(use func(io.Reader) error) error {
	f, err := os.Open(b.File)
	if err != nil {
		return err
	}
	defer f.Close()
	return use(io.NewSectionReader(f, b.Offset, b.Size))
}

// Mismatch says that a part of an image is not what its digest describes.
type Mismatch struct{ Want, Got string }

func (m *Mismatch) Error() string {
	return fmt.Sprintf("a part of it should have the digest %s, but has %s; get the image again, and distrust its source if that does not help", m.Want, m.Got)
}

// errAlgorithm keeps a digest that we cannot check from passing for one that does not match.
var errAlgorithm = errors.New("a part of it has no SHA-256 digest, which is the only kind that belljar checks; name or build the image with those")

func digestOf(sum hash.Hash) string { return fmt.Sprintf("sha256:%x", sum.Sum(nil)) }
func digest(data []byte) string     { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// check passes anything where no digest is wanted.
func check(want, got string) error {
	if want != "" && want != got {
		return &Mismatch{want, got}
	}
	return nil
}

func readDocument(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxDocument+1))
	if len(data) > maxDocument {
		return nil, fmt.Errorf("its manifest or configuration is larger than %d MiB; treat the image as unsafe", maxDocument>>20)
	} else if bounded.Heavy(data) {
		return nil, errors.New("its manifest or configuration has too many values; treat the image as unsafe")
	}
	return data, err
}

func damaged(what string, cause error) error {
	return fmt.Errorf("its %s is damaged (%s); build or save the image again", what, text.Cut(cause.Error(), 200))
}

// A getter returns a manifest or a blob, unchecked.
type getter func(digest string, manifest bool) ([]byte, error)

func (get getter) checked(h v1.Hash, manifest bool) ([]byte, error) {
	if h.Algorithm != "sha256" {
		return nil, errAlgorithm
	}
	data, err := get(h.String(), manifest)
	if err != nil {
		return nil, err
	}
	return data, check(h.String(), digest(data))
}

// resolve goes from a manifest or an index to the image for our platform.
func resolve(data []byte, get getter) (Image, error) {
	for range maxNesting {
		var document struct {
			Config    *v1.Descriptor
			Layers    []v1.Descriptor
			Manifests []entry
		}
		if err := json.Unmarshal(data, &document); err != nil {
			return Image{}, damaged("manifest", err)
		}
		if document.Config == nil {
			picked, err := pick(document.Manifests)
			if err == nil {
				data, err = get.checked(picked, true)
			}
			if err != nil {
				return Image{}, err
			}
			continue
		}
		if kind := document.Config.MediaType; isArtifact(string(kind)) {
			return Image{}, fmt.Errorf("it is no container image, but an artifact of the type %.80q; give an image", kind)
		}
		config, err := get.checked(document.Config.Digest, false)
		if err != nil {
			return Image{}, err
		}
		img, err := configure(config, len(document.Layers))
		if err != nil {
			return Image{}, err
		}
		img.Digest = digest(data)
		for i, layer := range document.Layers {
			if layer.Digest.Algorithm != "sha256" {
				return Image{}, errAlgorithm
			} else if layer.Size < 0 || layer.Size > maxBytes {
				return Image{}, damaged("manifest", errors.New("a layer has an absurd size"))
			}
			img.Layers[i].Digest, img.Layers[i].Size = layer.Digest.String(), layer.Size
		}
		return img, nil
	}
	return Image{}, damaged("index", errors.New("it is nested too deeply"))
}

// configure reads an image's configuration.
func configure(data []byte, layers int) (Image, error) {
	var file struct {
		OS, Architecture string
		RootFS           v1.RootFS
		Config           v1.Config
	}
	switch err := json.Unmarshal(data, &file); {
	case err != nil:
		return Image{}, damaged("configuration", err)
	case file.OS != "linux" && file.OS != "":
		return Image{}, fmt.Errorf("it is built for %.20q; give an image for Linux", file.OS)
	case len(file.RootFS.DiffIDs) != layers || layers > maxLayers:
		return Image{}, fmt.Errorf("it has %d layers, and its configuration names %d; give a container image with at most %d", layers, len(file.RootFS.DiffIDs), maxLayers)
	}
	c := file.Config
	img := Image{Digest: digest(data), Labels: c.Labels, Container: image.Container{
		Platform: image.Platform, Entrypoint: c.Entrypoint, Cmd: c.Cmd, Env: c.Env,
		WorkDir: path.Join("/", c.WorkingDir), User: c.User, Volumes: slices.Sorted(maps.Keys(c.Volumes)),
	}}
	if file.Architecture != "" {
		img.Container.Platform = "linux/" + text.Cut(file.Architecture, 20)
	}
	for _, id := range file.RootFS.DiffIDs {
		if id.Algorithm != "sha256" {
			return Image{}, errAlgorithm
		}
		img.Layers = append(img.Layers, Layer{DiffID: id.String()})
	}
	return img, nil
}

// FolderName is what the unpacked image is cached under. Its number changes whenever unpacking does.
func (i Image) FolderName() string {
	// Digest alone would not do: one document could be both a manifest and a configuration.
	identity := i.Digest
	for _, layer := range i.Layers {
		identity += layer.DiffID + layer.Digest
	}
	return "1-" + strings.TrimPrefix(digest([]byte(identity)), "sha256:")
}
