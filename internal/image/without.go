package image

import (
	"path/filepath"
	"slices"
)

// WithoutNPM is the host image as if it had Node but no npm: the links to its programs lead nowhere.
func (i Image) WithoutNPM() Image {
	b := builder{i}
	b.Root.Files, b.Root.Binds = slices.Clone(i.Root.Files), slices.Clone(i.Root.Binds)
	for _, dir := range []string{i.Node.Manager, "/usr/share/nodejs/npm", "/usr/lib/node_modules/npm"} {
		if bin, err := filepath.EvalSymlinks(filepath.Join(dir, "bin")); dir != "" && err == nil && b.visible(bin) {
			b.hide(bin, nil)
		}
	}
	return b.Image
}
