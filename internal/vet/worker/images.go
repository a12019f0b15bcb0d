package worker

import (
	"errors"

	"belljar/internal/image"
	"belljar/internal/oci"
)

// ImageMove names an image, and the new folder that it goes to.
type ImageMove struct {
	Image oci.Image
	To    string
}

// ApplicationMove names an unpacked image, the user's arguments for it, and a new folder.
type ApplicationMove struct {
	Container image.Container
	Args      []string
	To        string
}

// CheckedImage carries a mismatch, whose type would be lost in a job's error.
type CheckedImage struct {
	Image    oci.Image
	Mismatch *oci.Mismatch
}

func checked(img oci.Image, err error) (CheckedImage, error) {
	if mismatch, ok := errors.AsType[*oci.Mismatch](err); ok {
		return CheckedImage{img, mismatch}, nil
	}
	return CheckedImage{Image: img}, err
}

// The jobs for container images.
var (
	IsImage     = job[string, bool]{"is-image", func(file string) (bool, error) { return oci.Is(file), nil }}
	OpenImage   = job[Move, CheckedImage]{"open-image", func(m Move) (CheckedImage, error) { return checked(oci.Open(m.From, m.To)) }}
	UnpackImage = job[ImageMove, CheckedImage]{"unpack-image", func(m ImageMove) (CheckedImage, error) {
		return checked(m.Image, oci.Unpack(m.Image, m.To))
	}}
	CopyApplication = job[ApplicationMove, oci.Application]{"application", func(m ApplicationMove) (oci.Application, error) {
		return oci.CopyApplication(m.Container, m.Args, m.To)
	}}
)
