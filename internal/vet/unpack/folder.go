package unpack

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
)

// Folder copies a project into dst, which must be new or empty and is left so on failure.
// Build output is copied, whatever .gitignore says. Version control, installed dependencies,
// caches and credentials are left out.
func Folder(src, dst string, lim Limits) (Result, error) {
	result, err := copyFolder(src, dst, lim.orDefault())
	if err != nil {
		return Result{}, fmt.Errorf("cannot copy %s: %w", src, err)
	}
	return result, nil
}

func copyFolder(src, dst string, lim Limits) (Result, error) {
	project, err := os.OpenRoot(src)
	if err != nil {
		return Result{}, err
	}
	defer project.Close()
	return fill(dst, lim, func(t *tree) error {
		self, err := t.root.Stat(".")
		if err != nil {
			return err
		}
		census := newCensus(lim)
		sum := sha256.New()
		err = folderWalker(project, lim)(func(e entry) error {
			why := unwantedInProject(project, e, self)
			if why != "" {
				e.size = 0 // it is never read
			}
			name, err := census.admit(e)
			switch {
			case err != nil:
				return err
			case why != "":
				t.leaveOut(name, why)
				return fs.SkipDir
			case e.mode.IsDir():
				return t.mkdir(name)
			}
			return t.copyUnlessKey(name, e, sum)
		})
		t.Digest = digestOf(sum)
		return err
	})
}

// copyUnlessKey stores a regular entry that is no private key, and adds it to sum, which may be nil.
func (t *tree) copyUnlessKey(name string, e entry, sum hash.Hash) error {
	file, err := e.open()
	if err != nil {
		return err
	}
	defer file.Close()
	content, release := buffered(file)
	defer release()
	head, err := content.Peek(bufferSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if isPrivateKey(name, head) {
		t.leaveOut(name, "private key")
		return nil
	}
	if sum == nil {
		return t.write(name, e.executable(), content)
	}
	own := sha256.New()
	err = t.write(name, e.executable(), io.TeeReader(content, own))
	// A name holds no NUL, so no two folders give the same text.
	fmt.Fprintf(sum, "%s\x00%t %x\n", name, e.executable(), own.Sum(nil))
	return err
}
