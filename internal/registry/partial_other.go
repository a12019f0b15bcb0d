//go:build !linux

package registry

import "os"

func createPartial(dir string) (*os.File, func() (string, error), error) {
	return createNamedPartial(dir)
}
