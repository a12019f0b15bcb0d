package oci

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"belljar/internal/image"
	"belljar/internal/text"
)

var (
	errSeveral = errors.New("it holds several images; save only the one that you mean")
	errNoEntry = errors.New("it lists no image in the OCI or the current Docker format; build the image again")
)

// An entry is a line of an index. Its digest is text, since that of one that we pass over may be of any kind.
type entry struct {
	MediaType            types.MediaType
	Digest, ArtifactType string
	Platform             *v1.Platform
	Annotations          map[string]string
}

// isArtifact goes by the type of a configuration, which some builders leave out or give as plain bytes.
func isArtifact(kind string) bool {
	return !slices.Contains([]string{"", string(types.OCIConfigJSON), string(types.DockerConfigJSON), "application/octet-stream"}, kind)
}

// isImage is false of signatures and attestations, and of types that we do not know, which must be passed over.
func (e entry) isImage() bool {
	return (e.MediaType == "" || e.MediaType.IsImage() || e.MediaType.IsIndex()) && !isArtifact(e.ArtifactType) &&
		e.Annotations["io.containerd.manifest.subject"] == "" && (e.Platform == nil || e.Platform.OS != "unknown")
}

// demands orders the variants of our architecture, from the one that any of its processors runs.
func (e entry) demands() string {
	if slices.Contains([]string{"v1", "v8", "8", "v8.0"}, e.Platform.Variant) {
		return ""
	}
	return strings.TrimPrefix(e.Platform.Variant, "v")
}

// pick returns the first of our platform's entries that demand least.
func pick(entries []entry) (v1.Hash, error) {
	var ours []entry
	var unmarked, others []string
	for _, e := range entries {
		switch p := e.Platform; {
		case !e.isImage():
		case p == nil:
			if !slices.Contains(unmarked, e.Digest) && len(unmarked) < 2 {
				unmarked = append(unmarked, e.Digest)
			}
		case p.OS+"/"+p.Architecture == image.Platform:
			ours = append(ours, e)
		default:
			others = append(others, text.Cut(p.OS+"/"+p.Architecture, 40))
		}
	}
	var picked string
	switch {
	case len(ours) > 0:
		picked = slices.MinFunc(ours, func(a, b entry) int { return cmp.Compare(a.demands(), b.demands()) }).Digest
	case len(unmarked) == 1:
		picked = unmarked[0]
	case len(unmarked) > 1:
		return v1.Hash{}, errSeveral
	case len(others) > 0:
		return v1.Hash{}, fmt.Errorf("it has no image for %s, only for %s; use a machine of that kind", image.Platform, text.List(others, 5))
	default:
		return v1.Hash{}, errNoEntry
	}
	hash, err := v1.NewHash(picked)
	if err != nil {
		return hash, errAlgorithm
	}
	return hash, nil
}
