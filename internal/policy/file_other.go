//go:build !unix

package policy

import (
	"io/fs"
	"os"
)

// locked takes no lock: no sandbox runs here, so only the user edits a policy.
func locked(_ string, do func() error) error { return do() }

func keepOwner(*os.File, fs.FileInfo) {}
