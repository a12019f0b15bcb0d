// Package stacktest makes a small image from this host's programs, for tests that boot microVMs.
package stacktest

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"belljar/internal/image"
	"belljar/internal/sandbox"
)

// programs must be on the host. Of extras, those that are there are taken.
const (
	programs = `sh bash grep sed basename cat chmod chown cp cut date dd df dirname du echo env false head id ln ls mkdir
		mkfifo mktemp mv nohup nproc od printenv printf pwd readlink realpath rm rmdir seq sha256sum sleep sort stat
		stty sync tail tee test timeout touch tr true truncate tty uname uniq wc whoami yes base64`
	extras = "awk cmp diff find gzip hostname kill mount ps setsid tar unshare xargs"
)

// contents maps the image's paths to the host's files, and to the targets of links.
type contents struct{ files, links map[string]string }

// Slim is an image of a shell, the core utilities, grep, sed and python3. Like the host image it
// shows the host's own files, so its disk is the same for every caller.
func Slim(ctx context.Context) (image.Image, error) {
	c, err := gather(ctx)
	if err != nil {
		return image.Image{}, err
	}
	img := image.Bare("slim")
	img.Python.Path = "/usr/bin/python3"
	for _, path := range slices.Sorted(maps.Keys(c.links)) {
		img.Root.Files = append(img.Root.Files, sandbox.File{Path: path, Mode: fs.ModeSymlink, Data: c.links[path]})
	}
	for _, path := range slices.Sorted(maps.Keys(c.files)) {
		img.Root.Binds = append(img.Root.Binds, sandbox.Bind{Path: path, Source: c.files[path]})
	}
	return img, nil
}

func gather(ctx context.Context) (contents, error) {
	c := contents{files: map[string]string{}, links: map[string]string{"/bin": "usr/bin"}}
	linked, err := c.addPython(ctx)
	if err != nil {
		return c, fmt.Errorf("the slim image needs python3: %w", err)
	}
	for _, name := range slices.Concat(strings.Fields(programs), strings.Fields(extras)) {
		path, err := lookPath(name)
		if err == nil {
			c.files["/usr/bin/"+name], linked = path, append(linked, path)
		} else if !slices.Contains(strings.Fields(extras), name) {
			return c, fmt.Errorf("the slim image needs %s: %w", name, err)
		}
	}
	// ldd fails if one of them is a script, but still lists the rest.
	listed, err := exec.CommandContext(ctx, "ldd", linked...).Output()
	libraries := regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(string(listed), -1)
	if len(libraries) == 0 {
		return c, fmt.Errorf("ldd listed no libraries: %w", err)
	}
	for _, match := range libraries {
		c.files[filepath.Clean(match[1])] = match[1]
		// The C library loads this one by itself, when a thread exits.
		if unwinder := filepath.Join(filepath.Dir(match[1]), "libgcc_s.so.1"); exists(unwinder) {
			c.files[unwinder] = unwinder
		}
	}
	if locale := "/usr/lib/locale/C.utf8"; exists(locale) {
		c.files[locale] = locale
	}
	return c, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// lookPath prefers the distribution's program, which every user can read.
func lookPath(name string) (string, error) {
	if path, err := exec.LookPath("/usr/bin/" + name); err == nil {
		return path, nil
	}
	return exec.LookPath(name)
}

// addPython returns the files that need shared libraries.
func (c contents) addPython(ctx context.Context) (linked []string, err error) {
	python, err := lookPath("python3")
	if err != nil {
		return nil, err
	}
	out, err := exec.CommandContext(ctx, python, "-ISc", "import os, sys; print(os.path.realpath(sys.executable)); print(os.path.dirname(os.__file__))").Output()
	if err != nil {
		return nil, err
	}
	python, library, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	c.files[python] = python
	for _, alias := range []string{"/usr/bin/python", "/usr/bin/python3"} {
		if alias != python {
			c.links[alias] = python
		}
	}
	entries, err := os.ReadDir(library)
	unwanted := regexp.MustCompile(`^(config-.*|.*-packages|sitecustomize.py|test|idlelib|tkinter|turtledemo|ensurepip|lib2to3|distutils|pydoc_data)$`)
	for _, entry := range entries {
		if path := filepath.Join(library, entry.Name()); !unwanted.MatchString(entry.Name()) && exists(path) {
			c.files[path] = path
		}
	}
	extensions, _ := filepath.Glob(library + "/lib-dynload/*.so")
	return append(slices.DeleteFunc(extensions, func(path string) bool { return strings.Contains(path, "_tkinter") }), python), err
}
