//go:build !unix

package backup

import (
	"io/fs"
	"os"
)

// copyOwner has nothing to do where a file takes its access from its folder.
func copyOwner(*os.File, fs.FileInfo) error { return nil }
